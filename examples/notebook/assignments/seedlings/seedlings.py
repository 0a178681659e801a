import numpy as np
import pandas as pd

seedlings = pd.read_csv("data/seedlings.csv")
seedlings.head()


clean = ...


survival_rate = ...


by_soil = ...


best_soil = ...


features = ...


from sklearn.linear_model import LogisticRegression

model = ...
