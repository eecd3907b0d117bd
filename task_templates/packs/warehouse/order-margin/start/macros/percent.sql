{% macro percent(part, whole) %}
    coalesce(100 * ({{ part }}) / nullif({{ whole }}, 0), 0)
{% endmacro %}
