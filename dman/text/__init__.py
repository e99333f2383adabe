"""From a text as typed to words, a dependency tree, spans, pieces and windows."""
