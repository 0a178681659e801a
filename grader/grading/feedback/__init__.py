"""From verdicts to words, places and pictures. Nothing here can change a mark."""
