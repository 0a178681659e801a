"""If Python reads the file, so do we. Python is the oracle."""

import random

import pytest

from grader import GradeError

WORDS = {
    "utf-8": "θ_機械",
    "latin-1": "coût",
    "cp1252": "œuvre",
    "cp1251": "вес",
    "koi8-r": "сумма",
    "gbk": "机器学习",
    "big5": "機器學習",
    "shift_jis": "表示能力",  # Its second bytes include a backslash.
    "euc-kr": "비용",
    "iso8859-7": "θήτα",
}
DECLARATIONS = [
    "# -*- coding: {} -*-\n",
    "#!/usr/bin/env python\n# coding={}\n",
    "\n# vim: set fileencoding={} :\n",
]


def generated(seed):
    chance = random.Random(seed)
    encoding, word = list(WORDS.items())[seed % len(WORDS)]
    comments = f"# {word * 40}\n" * chance.choice([0, 1, 200])
    extra = chance.choice(["", "\x0c\n", "# " + "\x01\x1a" * 30 + "\n", f"TEXT = '{word}'\n"])
    code = f"import numpy as np\ndef sigmoid(z):\n    {word} = len('{word}') / {len(word)}\n    return {word} / (1 + np.exp(-z))\n"
    text = chance.choice(DECLARATIONS).format(encoding) + comments + extra + code
    return text.replace("\n", chance.choice(["\n", "\r\n"])).encode(encoding)


@pytest.mark.parametrize("seed", range(20))
def test_a_declared_encoding(grade, seed):
    names = {}
    exec(compile(generated(seed), "ex2.py", "exec"), names)
    assert names["sigmoid"](0) == 0.5
    assert grade("ex2", generated(seed), only="sigmoid").full_marks


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16", "utf-16-be", "utf-32"])
def test_a_file_that_is_nearly_all_chinese_comments(grade, encoding):
    code = "import numpy as np\ndef sigmoid(z):\n    return 1 / (1 + np.exp(-z))\n"
    text = "#\n#\n" + ("# " + "逻辑回归的代价函数" * 20 + "\n") * 200 + code
    assert grade("ex2", text.encode(encoding), only="sigmoid").full_marks


def test_a_declaration_that_cannot_be_followed(grade):
    code = "import numpy as np\ndef sigmoid(z):\n    return 1 / (1 + np.exp(-z))\n"
    assert grade("ex2", f"# coding: utf-88\n{code}", only="sigmoid").full_marks
    with pytest.raises(GradeError, match="encoding that it declares"):
        grade("ex2", f"# coding: undefined\n{code}")
