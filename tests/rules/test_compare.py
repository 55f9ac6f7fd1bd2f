"""Tables of (what was said, the reference), by what the comparison should give."""

import pytest

from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.rules.compare import matches


def table(text):
    return [
        tuple(cell.strip() for cell in line.split("  vs  ")) for line in text.strip().splitlines()
    ]


SAME = table(r"""
$18.00  vs  18
1 250 000  vs  1250000
12,34,567  vs  1234567
007  vs  7
−8  vs  -8
negative eight  vs  -8
-$5  vs  -5
.5  vs  0.5
3,5  vs  3.5
three hundred and twenty-one  vs  321
two and a half  vs  2.5
two thirds  vs  2/3
a dozen  vs  12
1½  vs  1.5
35%  vs  0.35
0.35  vs  35%
35 percent  vs  35
$2.4bn  vs  2,400,000,000
$1.28 billion  vs  $1,284 million
50k  vs  50000
6.02 × 10²³  vs  6.02e23
3 \times 10^{-4}  vs  0.0003
2 km  vs  2000 m
90 minutes  vs  1.5 hours
75 cents  vs  $0.75
3.14159  vs  3.14
26.9%  vs  27%
0.667  vs  2/3
12 square units  vs  12
5 cm^2  vs  5
4 + 3 = 7  vs  7
x = -4  vs  -4
\dfrac{10}{2}  vs  5
\frac12  vs  0.5
-1\frac{1}{2}  vs  -\frac{3}{2}
0.\overline{3}  vs  \frac{1}{3}
0.1\overline{6}  vs  \frac{1}{6}
10{,}000  vs  10,\!000
\frac{\sqrt{3}}{3}  vs  \frac{1}{\sqrt3}
sqrt(8)  vs  2\sqrt{2}
2√2  vs  \sqrt{8}
\sqrt[3]{-8}  vs  -2
1.4142  vs  \sqrt{2}
3 pi/4  vs  \frac{3\pi}{4}
30^\circ  vs  \frac{\pi}{6}
30 degrees  vs  30^{\circ}
5\sqrt{3} \text{ cm}  vs  5\sqrt{3}
\binom{5}{2}  vs  10
5!  vs  120
\log_2 8  vs  3
2\ln 2  vs  \ln 4
e^{i\pi}  vs  -1
(1+i)^2  vs  2i
4^{1012}/2  vs  2^{2023}
(x+1)(x-1)  vs  x^2 - 1
x**2 + 2*x  vs  x(x+2)
2\sin x\cos x  vs  \sin 2x
1 - \cos^2\theta  vs  \sin^2 \theta
\frac{n(n-1)}{2}  vs  \binom{n}{2}
\lceil n/2 \rceil  vs  \lfloor \frac{n+1}{2} \rfloor
|1 - x|  vs  |x - 1|
f(x) = x + c, where c is a constant  vs  f(x) = x + C
2y = 6x + 2  vs  y = 3x + 1
3x + 1  vs  y = 3x + 1
4x^2 + 9y^2 = 36  vs  \frac{x^2}{9} + \frac{y^2}{4} = 1
y = \frac{6}{x}  vs  xy = 6
x = 2 or x = -2  vs  \pm 2
1 \pm \sqrt{2}  vs  1 - \sqrt{2}, 1 + \sqrt{2}
\begin{cases} x = 1 \\ y = 2 \end{cases}  vs  (1, 2)
\angle ABC = 30^\circ  vs  30
x_1 = 7, x_2 = 2  vs  \{2, 7\}
y = 2, x = 1  vs  (1, 2)
(x, y) = (1, 2)  vs  x = 1, y = 2
a = b = 3  vs  (3, 3)
(3, 4) and (1, 2)  vs  \{(1,2), (3,4)\}
1 < x \le 6  vs  (1, 6]
x \in [0, \infty)  vs  x \geq 0
x > 3 \text{ or } x < -1  vs  (-\infty, -1) \cup (3, +\infty)
\{x \mid x \ne 1\}  vs  \mathbb{R} \setminus \{1\}
|x| < 2  vs  -2 < x < 2
x > 0 and x \neq 1  vs  (0,1) \cup (1,\infty)
all real numbers  vs  (-\infty, \infty)
no solution  vs  \varnothing
c > a > b  vs  b < a < c
(1, -2, 3)  vs  \begin{pmatrix} 1 \\ -2 \\ 3 \end{pmatrix}
[[1, 0.5], [0, 1]]  vs  \begin{bmatrix} 1 & \frac12 \\ 0 & 1 \end{bmatrix}
6:8  vs  3:4
2:4:6  vs  1:2:3
4:30 PM  vs  \text{4:30 p.m.}
1011  vs  1011_2
2k - 1  vs  2n + 1
all odd n  vs  n = 2k + 1
n \equiv 2 \pmod{3}  vs  n = 3k - 1
\frac{(2k+1)\pi}{2}  vs  \frac{\pi}{2} + k\pi, k \in \mathbb{Z}
5 cats and 3 dogs  vs  5, 3
\text{Evelyn}  vs  Evelyn
the Beatles  vs  Beatles
Zurich  vs  Zürich
Louis 14th  vs  Louis fourteenth
John F. Kennedy  vs  John Kennedy
Spiderman  vs  Spider-Man
4th of July, 1776  vs  July 4, 1776
1969-07-20  vs  20 July 1969
true  vs  yes
""")

DIFFERENT = table(r"""
8  vs  -8
113  vs  13
17.8  vs  18
25.5  vs  25
1,001  vs  1000
3.5%  vs  35%
$250 million  vs  $250 billion
5 kg  vs  5 g
5 kg  vs  5 m
159 kHz  vs  159 Hz
3x  vs  3
2\pi  vs  2
5^2  vs  5
1/0  vs  1
5, 6  vs  5
$18.91  vs  $18.90
6 - 6i  vs  6 - 5i
1 or 2  vs  x = [0, y)
6/8 = 0.625  vs  3/4
Oslo or Bergen  vs  Oslo
vitamin B  vs  vitamin A
\frac{1}{6^{29}}  vs  \frac{1}{6^{30}}
2^{2023} - 1  vs  2^{2023}
10^{-20}  vs  0
0.9999  vs  \frac{2}{2}
9^9^9^9  vs  5
(9!)!  vs  5
x^2 + 1  vs  x^2 - 1
x  vs  |x|
x  vs  y + 1
x - y + 6 = 0  vs  x + y - 2 = 0
0  vs  x + y - 2 = 0
y = \sqrt{1 - x^2}  vs  x^2 + y^2 = 1
7  vs  \pm 7
2, 7, 9  vs  2, 7
(7, 3)  vs  (3, 7)
x = 2, y = 1  vs  x = 1, y = 2
[1, 6]  vs  (1, 6)
x < 3  vs  x \le 3
x > 3  vs  x < 3
(0, \infty)  vs  (0,1) \cup (1,\infty)
\begin{pmatrix} 1 & 3 \\ 2 & 4 \end{pmatrix}  vs  \begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}
4:3  vs  3:4
4:30 am  vs  \text{4:30 p.m.}
4k + 1  vs  2n + 1
all even n  vs  n = 2k + 1
Sydney  vs  Canberra
West Virginia  vs  Virginia
July 5, 1776  vs  July 4, 1776
no  vs  yes
no valid answer  vs  5
""")

UNCLEAR = table(r"""
Kennedy  vs  John Kennedy
USA  vs  United States
USSR  vs  Soviet Union
Paris, Rome, or Oslo  vs  Paris
NATO  vs  North Atlantic Treaty Organization
Tchaikovski  vs  Tchaikovsky
1776  vs  July 4, 1776
[999^{999}, 1)  vs  (0, \pi]
at least 5  vs  5
5 million  vs  5
0.17  vs  1/6
""")


@pytest.mark.parametrize(
    ("said", "reference", "expected"),
    [
        (*pair, expected)
        for pairs, expected in ((SAME, True), (DIFFERENT, False), (UNCLEAR, None))
        for pair in pairs
    ],
)
def test_comparison(said, reference, expected):
    assert matches(said, Item("", (reference,))) is expected


@pytest.mark.parametrize(
    ("said", "reference", "question", "expected"),
    [
        ("$1.5 billion", "1500", "What was revenue, in USD millions?", True),
        ("2 hours", "120", "How many minutes did it take?", True),
        ("2n + 1", "2k + 1", "Give the sum in terms of $k$.", False),
        ("2, 1", "1, 2", "Give the width and the height, respectively.", False),
        ("x^2 - 2x + 1", "(x-1)^2", "Factor $x^2 - 2x + 1$.", False),
    ],
)
def test_the_question_can_settle_it(said, reference, question, expected):
    assert matches(said, Item("", (reference,), question)) is expected


@pytest.mark.parametrize("reference", ["C", "(C)", "c", "mercury", "C. mercury"])
def test_an_option_is_its_letter_or_its_text(reference):
    item = Item("", (reference,), choices=("iron", "copper", "mercury"))
    assert [matches(said, item) for said in ("C", "Mercury", "B", "iron", "A or C", "tin")] == [
        True, True, False, False, False, None,
    ]  # fmt: skip


def test_nothing_to_compare_with():
    assert matches("5", Item("", ())) is None
    assert matches("5", Item("", (" ",))) is None
