# The model is scripted, so these prices are made up.
name: Support desk (scripted model)
agents: {}
models:
  scripted-model: {input_usd_per_mtok: 2, output_usd_per_mtok: 8}
