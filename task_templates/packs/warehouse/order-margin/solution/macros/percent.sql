{% macro percent(part, whole) %}
    100 * ({{ part }}) / nullif({{ whole }}, 0)
{% endmacro %}
