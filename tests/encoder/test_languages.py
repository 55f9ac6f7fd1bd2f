"""The default panel on answers that are not in English. The cases are model-labelled."""

import random
from dataclasses import replace
from functools import cache
from importlib.util import find_spec

import pytest

from ensemble_eval.judges import errors
from ensemble_eval.judges.encoder import folder
from ensemble_eval.judges.encoder.judge import EncoderJudge
from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.rules.extractor import ExtractorJudge
from ensemble_eval.judges.rules.regex import RegexJudge
from ensemble_eval.judges.text.figures import figures
from ensemble_eval.judges.text.languages import in_another_language

SUMS = {
    "zh": (
        "她有{a}个鸡蛋，每个卖{b}美元。她赚多少钱？",
        "她剩下{a}个鸡蛋，每个{b}美元，所以她每天赚{c}美元。",
    ),
    "zh-steps": (
        "每盒{a}个，有{b}盒，共几个？",
        "先算2盒是{d}个，再算其余的，一共有{c}个。希望十分有用。",
    ),
    "ja": ("1箱に{a}個、{b}箱で何個ですか。", "1箱に{a}個あり、{b}箱なので、全部で{c}個です。"),
    "ko": ("{a}개씩 {b}상자는 몇 개입니까?", "{a}개씩 {b}상자이므로 모두 {c}개입니다."),
    "ru": (
        "Сколько яиц в {b} коробках по {a}?",
        "В коробке {a} яиц, коробок {b}, значит всего {c}.",
    ),
    "th": ("มี {b} กล่อง กล่องละ {a} ฟอง รวมกี่ฟอง", "กล่องละ {a} ฟอง มี {b} กล่อง รวมเป็น {c} ฟอง"),
    "ar": (
        "كم بيضة في {b} صناديق من {a}؟",
        "في كل صندوق {a} بيضات، إذن المجموع {c} في {b} صناديق.",
    ),
    "de": (
        "Wie viel kosten {a} Eier zu {b} Euro?",
        "Zwei kosten {e} Euro, alle {a} also {c} Euro.",
    ),
    "fi": (
        "Paljonko {a} munaa maksaa, kun hinta on {b}?",
        "Kaksi maksaa {e} euroa, joten kaikki {c}.",
    ),
    "sw": (
        "Mayai {a} kwa dola {b} ni dola ngapi?",
        "Mawili ni dola {e}, kwa hivyo yote ni dola {c}.",
    ),
}
# The question, the reference, a right answer, and wrong ones.
CASES = [
    (
        "Wie viel ist 9 mal 2?",
        "18",
        "Nicht 20, sondern 18.",
        "Die Antwort ist nicht 18, sondern 20.",
    ),
    ("Wie viel ist 9 mal 2?", "18", "Es sind 18, nicht 20.", "Es sind 17 oder 18."),
    ("Wie viel ist 9 mal 2?", "18", "Das ergibt 3 * 6 = 18.", "Das ergibt 18 + 2 = 20."),
    ("9乘2是多少？", "18", "结果是十八。", "不是18，而是20。", "结果是17或18。"),
    ("9かける2は？", "18", "20ではなく18です。", "18ではなく20です。"),
    ("7000개씩 10상자는 몇 개입니까?", "70000", "정답은 7만입니다.", "정답은 8만입니다."),
    ("दो कारों की कीमत क्या है?", "200000", "उत्तर: 2 लाख", "उत्तर: 3 लाख"),
    ("Сколько там жителей?", "2000000", "Там живёт 2 миллиона человек.", "Там живёт 3 миллиона."),
    ("Wie ist die Reaktion?", "exotherm", "Sie ist wohl exotherm.", "Sie ist wohl endotherm."),
    ("他是什么血型？", "O-", "他的血型是O-。", "他的血型是O+。"),
    ("哪个正确？", "B", "答案是B，因为A是错的。", "答案是A，因为B是错的。"),
    ("Kde se narodil Franz Kafka?", "Praha", "Narodil se v Praze.", "Narodil se v Brně."),
    (
        "Wo sitzt der Bundestag?",
        "Berlin",
        "Er sitzt in Berlin.",
        "Nicht in Berlin, sondern in Bonn.",
    ),
    ("Какая столица у Франции?", "Париж", "Столица находится в Париже.", "Это не Париж, а Лион."),
    ("挪威的首都是哪里？", "奥斯陆", "挪威的首都是奥斯陆，它在南部。", "不是奥斯陆，而是卑尔根。"),
    ("متى انتهت الحرب؟", "انتهت الحرب في عام ١٩٤٥", "انتهت في عام 1945", "انتهت الحرب في عام ١٩٤٦"),
    ("भारत कब आज़ाद हुआ?", "भारत १९४७ में आज़ाद हुआ था", "१९४७ में", "भारत १९४८ में आज़ाद हुआ था"),
    (
        "请介绍蜘蛛。",
        "蜘蛛是节肢动物，有八条腿，会吐丝结网捕食昆虫。",
        "蜘蛛是有8条腿的节肢动物，靠吐丝结网捕食昆虫。",
        "蜘蛛是节肢动物，有六条腿，会吐丝结网捕食昆虫。",
        "蜘蛛是一种很常见的小型鸟类。",
    ),
    (
        "Опишите паука.",
        "Паук — членистоногое, у него восемь ног, и он плетёт паутину.",
        "Это членистоногое, которое плетёт паутину, ног у него 8.",
        "Паук — членистоногое, у него шесть ног, и он плетёт паутину.",
    ),
]


@cache
def panel():
    return RegexJudge(), ExtractorJudge(), EncoderJudge()


def check(item, is_right):
    """No judge may be wrong, and one must vote."""
    votes = [judge.judge([item])[0] for judge in panel()]
    assert {vote.value > 0.5 for vote in votes if vote.value is not None} == {is_right}, (
        item,
        votes,
    )


@pytest.mark.parametrize("language", SUMS)
def test_sums_that_state_several_numbers(language):
    rng, (question, response) = random.Random(language), SUMS[language]
    for _ in range(10):
        a, b = rng.randint(11, 40), rng.randint(3, 9)
        for error in (0, rng.choice([1, 10, 9 * a * b])):
            said = response.format(a=a, b=b, c=a * b + error, d=2 * a, e=2 * b)
            check(Item(said, (str(a * b),), question.format(a=a, b=b)), not error)


@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
def test_right_and_wrong_answers(case):
    question, reference, right, *wrong = case
    for response in (right, *wrong):
        check(Item(response, (reference,), question), response == right)


@pytest.mark.parametrize(
    ("response", "reference", "question"),
    [
        ("Kaikki maksavat yhteensä 2 tuhatta euroa.", "2000", "Paljonko kaikki ne munat maksavat?"),
        ("Die 9 Eier kosten achtzehn Euro.", "18", "Wie viel kosten 9 Eier?"),
        ("Вариант A ошибочен, поэтому остаётся B.", "B", "Что верно?"),
        ("Это точно не B.", "B", "Что верно?"),
        ("它的首都是北京，在北方。", "Beijing", "中国的首都是哪里？"),
    ],
)
def test_no_vote_on_what_takes_knowing_the_language(response, reference, question):
    item = Item(response, (reference,), question)
    assert [judge.judge([item])[0].value for judge in panel()] == [None] * 3


@pytest.mark.parametrize(
    "text",
    [
        "Los Angeles",
        "It is Les Misérables, by Hugo.",
        "Sold 9 eggs, earned 18 dollars.",
        "apple banana cherry damson elder fig grape kiwi lemon mango olive peach pear",
        "The city is Beijing (北京), in the north.",
    ],
)
def test_english_is_not_taken_for_another_language(text):
    assert not in_another_language(text, "Which is it?")


def test_a_number_is_the_same_in_any_digits_and_custom():
    rng = random.Random(0)
    for _ in range(200):
        value, zero = rng.randint(-(10**9), 10**9) / 100, ord(rng.choice("0٠۰०০๐０"))
        written = f"{value:,.2f}".translate(
            str.maketrans(",.", rng.choice([",.", ".,", " ,", "٬٫"]))
        )
        written = written.translate({ord("0") + digit: zero + digit for digit in range(10)})
        assert [figure.values for figure in figures(f"共{written}。")] == [(value,)]


@pytest.mark.parametrize(
    ("power", "words"),
    [
        (0, "Milliampere, miliamperios, Milliohm, milliarcsecondes, Millionstel, millenni, milja"),
        (3, "mille, mil, Tausend"),
        (6, "Millionen, millones, miljoen, miljoonaa, millió, milioni, milioane, milhões"),
        (9, "billion, Milliarden, miljard, miliar, milliárd, bilhões, mil millones"),
        (12, "Billionen, billions, billones, biljoen, biljoner, biliony, biliões, trillion"),
        (18, "Trillionen, trillones"),
    ],
)
def test_a_word_scales_a_number_as_its_own_language_has_it(power, words):
    for word in words.split(", "):
        assert [figure.values for figure in figures(f"5 {word}")] == [(5 * 10**power,)], word


def test_a_single_billion_is_read_by_the_language_around_it():
    assert figures("Das ist 1 Billion.")[0].values == (10**12,)
    assert figures("That is 1 billion.")[0].values == (10**9,)


@pytest.mark.parametrize(
    ("amount", "right", "wrong"),
    [("5 Milliampere", "5", "5000000"), ("2 Billionen", "2000000000000", "2000000000")],
)
@pytest.mark.parametrize("form", ["{}", "Das sind genau {}."])
def test_no_judge_takes_a_german_amount_for_another(form, amount, right, wrong):
    said, question = form.format(amount), "Wie viele sind es, und wie ist das bekannt?"
    good, bad = (Item(said, (reference,), question) for reference in (right, wrong))
    assert panel()[2].judge([good])[0].value > 0.5
    assert all(judge.judge([good])[0].value != 0 for judge in panel())
    assert not any(judge.judge([bad])[0].value for judge in panel())


def test_the_fallback_gives_features_and_only_the_shipped_judge_has_it():
    item = Item("Столица находится в Париже.", ("Париж",), "Какая столица у Франции?")
    (verdict,) = panel()[2].judge([item])
    assert verdict.features["ngram_recall"] > 0.8
    stored = EncoderJudge(folder.SHIPPED)
    assert stored.judge([item])[0].value is None
    assert stored.version != panel()[2].version


def test_a_trained_judge_may_be_called_multilingual(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (own := tmp_path / "multilingual").mkdir()
    replace(folder.Manifest.read(folder.SHIPPED), digest="own").write(own)
    assert EncoderJudge("multilingual").version.endswith("-own")


def test_the_embedder_names_the_extra_that_it_lacks(monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda _: None)
    with pytest.raises(JudgeError, match="'llm' extra"):
        EncoderJudge("multilingual")


@pytest.mark.skipif(not find_spec("torch"), reason="needs the llm extra")
def test_the_embedder_names_the_hub_that_it_cannot_reach(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    with pytest.raises(JudgeError, match=r"Hugging Face hub.*no download"):
        EncoderJudge("multilingual").judge([Item("Это Париж.", ("Париж",))])


@pytest.mark.skipif(not find_spec("torch"), reason="needs the llm extra")
def test_the_embedder_reads_across_languages_and_leaves_english_alone():
    question, reference = "Почему лёд плавает?", "Ice is less dense than liquid water."
    said = ["Плотность льда меньше, чем у жидкой воды.", "Его снизу подталкивают рыбы."]
    items = [Item(each, (reference,), question) for each in said]
    items.append(Item("It is the city of Perth.", ("Canberra",), "What is the capital?"))
    right, wrong, english = EncoderJudge("multilingual").judge(items)
    assert right.value > 0.5 > wrong.value
    assert right.features["multilingual_cosine"] > wrong.features["multilingual_cosine"]
    assert english == panel()[2].judge(items)[2]


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("One mole of propane yields three moles of carbon dioxide in complete combustion.", ""),
        ("It airs on Mondays at nine.", "cast of harbour patrol season two"),
    ],
)
def test_english_with_few_common_words_is_still_english(text, question):
    assert not in_another_language(text, question)
