"""One reader or writer for each file format. `registry` lists the readers."""
