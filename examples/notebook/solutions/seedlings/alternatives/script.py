"""Another right answer: a script, with another model, that reuses a name at its end."""

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

everything = pd.read_csv("data/seedlings.csv")
clean = everything[everything["water"].notna()].reset_index(drop=True)
survival_rate = round(sum(clean["survived"]) / len(clean), 2)
by_soil = clean.pivot_table(["survived", "water", "light"], "soil").sort_values("light")
best_soil = "Loam"
features = np.column_stack([clean["light"], clean["water"]])
model = make_pipeline(StandardScaler(), KNeighborsClassifier(25)).fit(features, clean["survived"])

for soil, rows in clean.groupby("soil"):
    survival_rate = rows["survived"].mean()
    print(soil, survival_rate)
