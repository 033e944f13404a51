"""The object heap and its compaction (Springer and Masuhara, ECOOP and ISMM 2019)."""
