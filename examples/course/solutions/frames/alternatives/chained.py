"""Chained methods, other dtypes, and a split that shuffles."""


def clean(birds):
    named = birds.assign(species=birds.species.str.casefold().str.strip()).dropna(subset="species")
    filled = named.groupby("species").mass.transform(lambda mass: mass.fillna(mass.median()))
    return named.assign(mass=filled.astype("Float64")).astype({"species": "category"})


def summarise(birds):
    return birds.groupby("species", sort=False).agg(
        mean_mass=("mass", "mean"), count=("mass", "size"), islands=("island", "nunique")
    )


def stratified_split(table, column, share, rng):
    shuffled = table.iloc[rng.permutation(len(table))]
    groups = shuffled.groupby(column)[column]
    is_test = groups.cumcount() < (groups.transform("size") * share).round()
    return [shuffled[~is_test], shuffled[is_test]]
