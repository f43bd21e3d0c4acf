"""What studies, benchmarks and tests share: a stand-in vehicle, a probe node and tables."""
