"""Commands that read what is stored: `report`, `compare`, `sql`, `calibrate` and the funnel."""
