add_unit_test(script_name uvscope_format m)
