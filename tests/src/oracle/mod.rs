//! A slow, plain evaluator that the machine is held against.
