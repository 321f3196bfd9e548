cc_binary(name = "benchmark_model", srcs = ["benchmark_model.cc"])
