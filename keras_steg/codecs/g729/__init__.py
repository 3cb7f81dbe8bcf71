"""G.729 frames, and an Annex A encoder. Clause and equation numbers are those of ITU-T G.729 (01/2007)."""
