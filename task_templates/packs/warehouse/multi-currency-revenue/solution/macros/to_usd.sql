{% macro to_usd(minor, digits, rate) %}
    {{ minor }} / power(10, {{ digits }}) * {{ rate }}
{% endmacro %}
