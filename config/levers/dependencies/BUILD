config_setting(
    name = "ungrouped",
    define_values = {"tfsmith_groups": "off"},
    visibility = ["//visibility:public"],
)
