# Search strategies for the live services, with no training and no mirror. Only --seeds and --max-hits search PubMed.
#   qrl rewrite review "P: adults with asthma I: yoga" backend.mesh=desc2026.gz
data: {type: pico}
backend: {type: pubmed}
sides:
  query: {policy: selector, generator: blocks, reward: workload}
