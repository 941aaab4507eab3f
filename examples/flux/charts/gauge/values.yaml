metricsPort: 9200
