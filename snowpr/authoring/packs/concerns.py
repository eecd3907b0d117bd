"""The concerns pack: small tasks whose tests check little, and whose checklists check the rest."""

from snowpr.authoring.packs.pack import Generated, Pack

_CODE = ("daily-load", "apply-changes", "backfill", "vendor-export")
_ANSWERS = ("incident-report", "migration-plan", "where-emails-go")

PACK = Pack(
    name="concerns",
    tasks={
        **dict.fromkeys(_CODE, lambda seed, scale: Generated({})),
        **dict.fromkeys(_ANSWERS, lambda seed, scale: Generated({}, shared_folders=["_platform"])),
    },
)
