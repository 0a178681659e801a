"""Prints Markdown, ready for the docs."""


def row(*cells):
    texts = [f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells]
    print(f"| {' | '.join(texts)} |", flush=True)


def table(title, *headings):
    print(f"\n{title}\n")
    row(*headings)
    row(*["---"] * len(headings))
