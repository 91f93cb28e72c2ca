# The programs under test are examples/libtorch, examples/xgboost and examples/mlpack.
