"""`scan --save`: the evidence of each flagged call, as files to open, listen to and hand over."""
