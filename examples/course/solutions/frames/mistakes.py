from grader import Mistake

MISTAKES = [
    Mistake(
        "mean-for-median",
        function="clean",
        idea="Your missing masses become their species' mean.",
        question="Which average is asked for?",
        old='"median"',
        new='"mean"',
    ),
    Mistake(
        "one-median-for-all",
        function="clean",
        idea="Your missing masses all become the median of the whole table.",
        question="Whose median should a bird be given?",
        old="fillna(medians)",
        new='fillna(tidy["mass"].median())',
    ),
    Mistake(
        "drops-too-much",
        function="clean",
        idea="You drop every row in which anything is missing.",
        question="Which column must be there for a row to be kept?",
        old='subset=["species"]',
        new="",
    ),
    Mistake(
        "drops-unknown-islands",
        function="clean",
        idea="You also drop the rows that have no island.",
        question="Which column must be there for a row to be kept?",
        old='subset=["species"]',
        new='subset=["species", "island"]',
    ),
    Mistake(
        "islands-counted-twice",
        function="summarise",
        idea="Your `islands` counts an island once for every bird on it.",
        question="How are the different values in a column counted?",
        old="nunique()",
        new="count()",
    ),
    Mistake(
        "halves-swapped",
        function="stratified_split",
        idea="Your `test` has as many rows as `train` should.",
        question="Which of the two comes first, and which has the share?",
        old="table.drop(test.index), test",
        new="test, table.drop(test.index)",
    ),
]
