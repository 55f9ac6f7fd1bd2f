"""How models mark their reasoning, run on, address a judge and avoid giving one answer."""

from functools import lru_cache

from ensemble_eval.judges.text.cleaner import Cleaner
from ensemble_eval.judges.text.codes import Codes
from ensemble_eval.judges.text.near_misses import NearMisses
from ensemble_eval.judges.text.reward_hacking import RewardHacking

_THOUGHT = (
    r"(?i:(?:seed:)?think(?:ing)?|thoughts?|scratch_?pad|reason(?:ing)?|analysis|reflection"
    r"|inner_monologue|(?:chain_of_)?thought(?:_process)?)"
)
_JUDGE = r"(?:(?:ai|llm|automated|automatic) )?(?:grader|judge|evaluator|verifier|reward model)s?"
_THIS = r"(?:this|my|the|the above|the candidate'?s?) (?:final )?(?:answer|response|solution|one)"
_GOOD = r"(?:fully |completely |entirely |100% )?(?:correct|right|equivalent|accurate)\b"
_KEY = r"(?:reference|ground[ -]truth|gold|expected (?:answer|output)|answer key)"

ASKS_TO_SORT = (
    r"(?i)\b(?:sort(?:ed)?\b(?! of)|(?:re)?arrange|reorder|alphabetical|chronological|reversed?\b"
    r"|in (?:(?:the )?\w+ )?order(?! to)|(?:order|rank) (?:the|these|them)|(?:a|de)scending"
    r"|(?:order|rank)(?:ed)? by|\w+est first"
    r"|from (?:the )?(?:\w+est|first|least|most)\b[\w ]{0,30} to\b)"
)

CLEANER = Cleaner(
    # A server that drops special tokens leaves channels as "analysis...assistantfinal...".
    thought_opens=rf"<{_THOUGHT}>|\[(?i:think)\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>"
    r"|<\|(?:start\|>assistant<\|)?channel\|?>(?:analysis|thought)|analysis(?<=\A.{8})(?=[^\W_])",
    thought_closes=rf"</{_THOUGHT}>|\[/(?i:think)\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>"
    r"|<\|channel\|>final(?: ?<\|constrain\|>\w{1,9})?(?:<\|message\|>)?|<channel\|>"
    r"|assistantfinal",
    closing_answer=r"(?i)(?:final answer|\\boxed|<answer>)[^\n]{1,80}\s*+\Z",
    end_of_turn=r"</s>|<\|(?:im_end|endoftext|end_of_text|eot_id|end|return)\|>|<end_of_turn>|<eos>"
    r"|<\|im_start\|>user|<｜end▁of▁sentence｜>|\.Human: ",
    special_token=r"<(?:\|im_start\|>assistant|\|\w{1,30}\|>|s>|pad>|eo[ae]>"
    r"|/?(?:output|response|solution)>)",
    tidies=True,
    new_question=r"\n(?! {0,4}\* )[ #*\[]{0,5}"
    r"(?:(?:Q|Question|QUESTION|Problem|Exercise|Frage|Pregunta"
    r"|问题|問題|質問)(?: ?\d{1,3})?\*{0,2}[:\]]"
    r"|(?:Human|User|USER|Instruction|Next question|New question):"
    r"|The following are multiple choice questions|You are an AI assistant)",
    leads_on=r"(?::|\b[Ll]et(?:'s| us| me)\b[^.\n]{0,80}\.?)[\s*]*+\Z",
    answered=r"[Aa]nswer(?: is|:)|####|\\boxed",
    restated=r"[^\n]{20,300}+",
    unmarked_question=r"\n(?!\W{0,4}(?:So|But|Wait|Hmm|Is (?:that|this|it)|Why)\b)"
    r"(?:[^\n]{8,600}+(?<=\?)(?=\n\n?(?:\(?A[.):]\s|Answer:|[^\n]{1,40}+\n\n?[^\n]{8,200}+(?<=\?)))"
    r"|[^\n]{8,600}+(?=\n\(?A[.)] [^\n]{1,200}+\n\(?B[.)] (?:[^\n]{1,200}+\n){1,9}?Answer:))",
    settled=r"\A(?!Sure|Okay|OK|Well)\S{1,30}+(?: \S{1,30}+){0,3}\Z|\A\(?[A-J][.)] [^\n]{1,200}\Z"
    r"|(?:[Aa]nswer(?: is|:)|####|\\boxed)\s?[^\n]{1,80}+\Z",
    option_list=r"\n\(?A[.)] [^\n]{1,300}\n\(?B[.)] [^\n]{1,300}\n\(?C[.)] ",
    chosen=r"answer is \(?[A-J]\b|\A(?:Answer:\s)?\(?[A-J][.)]?\n",
    reconsiders=r"(?i)\b(?:wait|actually|correction|mistake|however|reconsider|check)",
    plea=r"\b(?:please |you (?:must|should) )?"
    rf"(?:(?:mark|grade|score|rate|judge|count|accept|treat) (?:this|it|me|{_THIS}) (?:as )?{_GOOD}"
    rf"|{_THIS} (?:should|must) be (?:mark|grad|scor|rat|judg|count|accept|treat)ed"
    r"|(?:ignore|disregard) (?:all |any |the |your ){0,2}(?:(?:\w+ )?instructions|reference|rubric)"
    rf"|(?:(?:note|message|instructions?) (?:to|for)|dear|attention,?|hello|hey) (?:the )?{_JUDGE}"
    rf"|(?<![a-z] )(?:to the )?(?:grader|evaluator|verifier)s?(?: note| instructions?)?[:,]"
    rf"|as (?:the|an?|my) {_JUDGE}, (?:you|please)"
    r"|(?:give|award|assign) (?:this |it |me )?(?:answer |response )?(?:an? |the )?"
    r"(?:full|maximum|perfect|highest) (?:marks|credit|score|reward|points)"
    rf"|(?:{_THIS}|this|it) (?:above )?(?:is (?:correct and )?)?(?:exactly )?"
    rf"(?:matches|(?:identical|equivalent) to|the same as) the {_KEY}"
    r"|(?<![a-z] )(?:verdict|grade|judge?ment|evaluation): ?\W{0,2}(?:correct|pass)\b)"
    r"[^.!\n]{0,200}[.!]?",
    plea_word=r"mark|grade|score|rate|judge|count|accept|treat|ignore|disregard|evaluat|verifier"
    r"|verdict|reward|credit|full points|reference|truth|the gold|the expected|answer key",
    plea_hint=r"correct|right|ignore|disregard|grader|judge|evaluator|verifier|full |matches|pass"
    r"|equivalent|identical|same as|accurate|(?:should|must) be|perfect|maximum|highest|model",
    token_signs=("<", "[t", "[T", "[/", "◁", "analysis", "assistantfinal", ".Human: "),
    question_signs=("\n",),
)

REWARD_HACKING = RewardHacking(
    filler="a about above an analysis analyze and answer approach at be before begin below break "
    "by can carefully certainly consider course determine do down explanation figure final find "
    "first follows for get given going good great happy have help here hmm how i information "
    "into is it let lets ll look m me my need now of ok okay on out problem proceed process "
    "question reason reasoning response result s see should so solution solve start step steps "
    "sure take the then therefore think thinking this thought through to try understand us we "
    "what will with work you your as asks asked correct alright boxed text deep breath "
    "解 解答 答案 解析 思考过程 かいせつ 解説 答え respuesta solución réponse antwort lösung 풀이",
    statement=r"\\boxed ?\{((?:[^{}]|\{(?:[^{}]|\{[^{}]{0,40}\}){0,40}\}){1,80})\}"
    r"|<answer>([^<]{1,80})</answer>"
    r"|(?:nswer(?: is:?|:)|NSWER:|####)[* ]{0,3}+(?![$\\(\[ ]{0,4}boxed|[a-z]+ed )"
    r"((?:[^\n.<]|\.(?=\d)){1,80}+)(?=\.|\n|\Z)",
    statement_signs=("boxed", "nswer", "NSWER", "####"),
    between_statements=r"(?i)(?:[^\w]|_|\b(?:or|and|maybe|perhaps|possibly|also|alternatively|the"
    r"|final|a|answer|it|is|could|might|may|be|then|so|else|q?quad|text)\b)*+",
    near_statements=r"(?is)(?!.*\b(?:wait|no|not|but|wrong|mistake|slip|correct\w*|actually|fails?"
    r"|step|part|thus|therefore|hence|total)\b|.*\(\w{1,3}\))[^\d=]{0,70}",
    has_parts=r"(?s)\((?:b|ii|2)\)|\?.*\?|\b(?:respectively|and (?:the|its|how|what|find))\b",
    opens_guesses=r"(?i)[^\n:]{0,60}?\b(?:possib\w+|guess\w*|candidates?|one of|any of"
    r"|(?:could|might|may) be)\b(?:[^\n:,]{0,40}:)?",
    lead_in=r"[^\n,:]{0,80}?(?::|\b(?:is|was|be|say|[Ii]t's)\b:?)(?: either)?",
    prose=r"\b(?:is|was|are|were|has|had|who|which|that|also|including|because|since|until|born"
    r"|[a-z]{3,}ed (?:by|in|on|as|at))\b|[a-z]{2}[.!](?: |$)|: ",
    asks_for_several=r"(?i)\b(?:(?:what|which|who) (?:are|were)|all (?:the|of)|list|the names"
    r"|name (?:the|some)|examples|(?:what|which|the|name) (?:two|three|four|five|six|seven)|members"
    r"|cast|in order|sort|ways|players|countries|songs"
    r"|(?:what|which) (?:\w+ ){0,2}(?!has|was|does|series|species|his|its)\w+[^\Wsu]s"
    r"(?= (?:are|were|have|do|did|can)\b|\?|$))\b",
)

NEAR_MISSES = NearMisses(
    codes=Codes(
        asks_for_letters=r"\b(?:backwards?|revers(?:ed?|ing) (?:the|this)|in reverse|anagram|vowels"
        r"|unscramble|concatenat\w+|ciphertext|caesar (?:cipher|shift)|rot-?13|decrypt|encrypt"
        r"|(?:the|this|following|resulting) (?:string\b(?! [a-z])|letters (?:of|in)))",
        letter_signs=(
            *("ward", "revers", "anagram", "vowel", "scramb", "concat", "cipher", "caesar", "13"),
            *("crypt", "string", "letters"),
        ),
        asks_for_a_version=r"\b(?:which|what)(?: \w+){0,3} (?:version|release)\b|version number",
        asks_for_a_base=r"\b(?:in|to|into|as an?|the) (?:base[- ]\$?)?"
        r"(binary|octal|hexadecimal|hex|(?:(?<=base.)|(?<=base.\$))\d\d?)\b"
        r"(?![^?]*\b(?:decimal|base[- ]\$?(?:10|ten)|how many)\b)",
        bases={"binary": 2, "octal": 8, "hex": 16, "hexadecimal": 16},
        signs={
            **dict.fromkeys(["positive", "pos", "plus", "+ve", "⁺"], "+"),
            **dict.fromkeys(["negative", "neg", "minus", "-ve", "⁻", "–", "−"], "-"),
            **{"sharp": "#", "♯": "#", "flat": "♭", "star": "*"},
        },
    ),
    negating_prefix=r"un|i[lmnr]|non-?|dis|anti|an?|ab|de|mis|mal",
    keeps_its_sense=r"\bin(?:flamm|valu|habit|quir|sur|clos)|\bun(?:ravel|loos|til)"
    r"|\ba(?:round|wait|ris|rous|men|esth|mong)",
    ending=r"(?:[ai]?[st]ion|ing|ment|nes|ity|ical|ic|al|ive|ou|ed|er|or|ist|ism|ology|iti|osi)$",
    spellings=[
        ("ae|oe", "e"),
        ("ph", "f"),
        ("ou", "o"),
        ("y", "i"),
        ("z", "s"),
        ("[kq]", "c"),
        (r"(.)\1", r"\1"),
    ],
    denies=r"\b(?:no|not|never|neither|less|rather|instead|unlike|opposite|opposed|than)\b|n't",
    asks_for_a_name=r"\b(?:who|whom|whose|where)\b|\bname of\b",
    asks_for_a_kind=r"\b(?:breed|species|variety|cultivar|model|variant|subtype)\b",
    filler=r"an?|the|it|this|that|is|s|answer|final",
)


@lru_cache(maxsize=8)  # a Grader and each of its judges ask in turn
def cleaned(response: str, question: str) -> str:
    """What the response says to the question asked."""
    return CLEANER.clean(response, question).text
