"""The stages, in their order: vocabulary, basis, signal, networks, transport, cohort and label."""
