"""The conformance suite: builds, records and judges the programs in targets/."""
