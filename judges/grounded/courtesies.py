"""What is left of a sentence without its greetings, refusals, offers and questions."""

import re

from ensemble_eval.judges.text.numbers import SPELLED_NUMBER

_SOURCE = (
    r"(?:the |these |this |those |your )?(?:(?:provided|given|retrieved|available|above) )?"
    r"(?:passage|context|text|document|source|article|information|data|excerpt|search result"
    r"|transcript|table|knowledge base|documentation)s?"
    r"(?: \d+(?:(?:,| and|, and) \d+)*)?"
    r"(?: (?:provided|given|above|here|available|i have|you (?:provided|shared|gave)))?"
)
_ATTRIBUTION = re.compile(
    rf"^(?:based (?:solely |only )?on|according to|as (?:\w+ )?in|from|per) {_SOURCE}[,:] ",
    re.IGNORECASE,
)
_CLAUSE_BREAK = re.compile(
    r"(,? but |[,;]? however,? |; |: | - |, (?:al)?though |, and (?=(?:\S+ ){4}))", re.IGNORECASE
)
# A courtesy is the whole clause, so that no claim can shelter behind one. The group is atomic,
# since a run of courtesies can be read in exponentially many ways.
_COURTESY = re.compile(
    r"(?>(?:(?:hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening|luck))"
    r"(?: there|,? \w+(?=!|[.,]?$))?"
    r"|sure(?: thing)?|certainly|absolutely|of course|ok(?:ay)?|(?:good)?bye|no problem"
    r"|unfortunately"
    r"|thanks?(?: you)?(?: so much| very much)?(?: for [a-z' ]{1,40})?|you(?:'re| are) welcome"
    r"|(?:that's a |what a )?(?:great|good) question|have a (?:great|good|nice|wonderful) \w+"
    r"|(?:i'm |i am )?(?:so |very )?sorry(?: about that| to hear that| for the \w+)?|i'm afraid"
    r"|i apologi[sz]e(?: for [a-z ]{1,30})?|my apologies|(?:i )?hope (?:this|that|it) helps"
    r"|(?:i'm |i am |i'd be |i would be )?(?:happy|glad|here) to (?:help|assist)(?: you)?"
    r"(?: with that)?|unknown|unanswerable|no answer|no comment|no idea|n/a"
    r"|(?:best|kind|warm) (?:regards|wishes)|regards|sincerely|cheers|take care|welcome(?: back)?"
    r"|(?:it's |it was )?my pleasure|(?:nice|pleased|glad|good) to (?:meet|see|hear from) you"
    r"|got it|understood|no worries|all right|alright|(?:i'm )?glad (?:i could|to) help"
    r"|i hope (?:this|that) (?:answers your question|is helpful|was helpful|clears (?:it|that) up)"
    r"|i (?:completely |do )?(?:understand|appreciate)(?: your \w+)?"
    r"|(?:let me|let's|i will|i'll) (?:think|see|check|look|explain|help|break (?:it|this) down)"
    r"(?: (?:about|into|at|up|it|this|that|you|with|for|carefully|step by step))*"
    r"|i(?: have|'ve)? (?:\w+ly )?(?:thought|looked|checked|searched|read|reviewed|considered)"
    rf"(?: (?:{_SOURCE}|about|into|through|over|at|it|this|that|your (?:question|request)|carefully"
    r"|thoroughly|with (?:some |great )?care))*|(?:just )?(?:one|a) moment(?: please)?"
    r"|please (?:contact|ask) (?:our )?(?:customer )?(?:support|service)(?: team)?"
    r"|not (?:sure|mentioned|stated|specified|found)|i(?:'d| would) rather not(?: say| answer)?"
    r"|i (?:must|have to) (?:\w+ly )?decline(?: to answer| th(?:is|at) request)?"
    r"|i (?:cannot|can't|won't) do (?:that|this)"
    r"|(?:that|this)(?: question| request)?(?:'s| is) (?:outside|beyond|out of) (?:of )?"
    r"(?:my \w+|scope)"
    r"|th(?:at|is|e) (?:requested )?(?:information|answer) (?:is not |isn't "
    r"|is un)available)\b|[\W_])+"
)
_OFFER = re.compile(
    r"(?:please )?(?:let me know|feel free to (?:ask(?! for (?!more|any|help"
    r"|clar|further))|reach|let)"
    r"|do(?: not|n't) hesitate to)"
    r"|if you (?:have|need|want|would like|'d like) (?:any|more|further|additional|other)[^,]*,"
    r" (?:please |just )?(?:let me|feel free|do(?: not|n't) hesitate|ask|i(?:'m| am| can|'d))"
    r"|(?:could|can|would) you (?:please )?(?:provide|clarify|tell|share|give)"
    r"|please (?:provide|clarify|rephrase)"
)
_DECLINES = re.compile(
    r"(?:(?:unfortunately|sorry|i'm sorry|i'm afraid|however|therefore|so|as an ai[^,]*+"
    r"|hi|hello|no|apologies|i apologi[sz]e|(?:based on|according to|from) "
    rf"{_SOURCE}),? )*"
    r"(?:i(?: am|'m| was) (?:not (?:sure|certain|able|aware|allowed|permitted)|unable|unsure)"
    r"|i (?:really )?(?:do not|don't|did not|didn't|cannot|can't|can not|couldn't|could not|won't"
    r"|will not|wasn't able to) (?:(?<!didn't )(?<!did not )know|know(?! that \w)"
    r"|have(?! to \w+ (?:you |out )?(?:that |.*\d))|help(?! \w+ing that)"
    r"|answer|say|tell|determine|provide|find|assist"
    r"|see|give|confirm|comply|share|verify|fulfil|discuss|browse|access|locate)"
    r"|(?:couldn't|could not|did not|didn't) find any|found nothing"
    r"|i have no (?:idea|way|information)"
    r"|(?:it is |it's )?(?:impossible|not possible|unable) to (?:determine|say|tell|answer)"
    r"|there(?: is|'s) (?:no|not enough|insufficient) (?:\w+ )?(?:information|mention)"
    r"(?! (?:desk|cent(?:er|re)|office|board|point))"
    rf"|(?:there(?: is|'s) )?nothing (?:about \w+ )?in {_SOURCE}|{_SOURCE} (?:is|are) silent"
    rf"|no (?:relevant |matching )?{_SOURCE} (?:was|were) (?:found|retrieved|provided)"
    rf"|(?:it|that|this)(?: is|'s) (?:unclear|not clear) from {_SOURCE}"
    rf"|(?:the answer|th(?:at|is|e) information|it|that|this) (?:is not|isn't) in {_SOURCE}"
    r"|(?:not enough|insufficient|no) (?:\w+ )?information"
    r"|(?:th(?:is|at|e)(?: question| answer)?|it) (?:cannot|can't) be (?:determined|answered|found)"
    rf"|{_SOURCE} do(?:es)?(?: not|n't) (?:\w+ly |seem to |appear to )?"
    r"(?:say|mention|provide|contain|include|specify"
    r"|state|give|cover|address|explain|discuss|answer|offer|list|name|indicate|describe|have)"
    rf"|none of {_SOURCE} \w+"
    rf"|[^,]{{1,80}} (?:is|are)(?: not|n't) (?:\w+ly )?(?:mentioned|stated|specified|given|provided"
    rf"|covered|included|available) in {_SOURCE}\W*$)"
)
_AMOUNT = (
    rf"(?:[$€£]\d|\b(?!(?:19|20)\d\d\b)\d|\b(?:an?|first|{SPELLED_NUMBER})[ -](?:business )?"
    r"(?:minute|hour|day|night|week|month|year|dollar|euro|pound|percent)s?\b)"
)
# To refuse or to offer on such terms is to state a rule, unless what is refused is an answer.
_TERMS = re.compile(
    r"\b(?:after|before|within|until|past|beyond|over|under|above|below|than|up to|once \w+ \w+) "
    rf"(?:an? |the )?{_AMOUNT}|\bwithout an? "
)
_OF_KNOWLEDGE = re.compile(
    rf"\b(?:{_SOURCE}|(?<!let me )know\w*|answer|question|say|tell|determine|f(?:i|ou)nd|see"
    r"|confirm|verify|locate|discuss|predict|(?:un)?sure|certain|aware|idea|mention|clarify|advice"
    r"|(?:detail|record|figure|number|rate|result|statistic|estimate|forecast|word|source)s?"
    r"|summary|wh(?:at|ether|y)|how)\b"
)
_PRESENTS = re.compile(
    r"(?:\w+[,!] )?(?:here(?: is|'s| are)|below (?:is|are))\b"
    rf"(?!.* (?:that|which|why) .*(?:\d|{_AMOUNT})).*:"
)
_LABEL = re.compile(r"[^\d]{0,30}:")
_POINTS_AHEAD = re.compile(
    r"\b(?:follow\w*|below|these|steps|ways|reasons|options|things|examples|tips|types|summary"
    r"|several|some|few|wh\w+|how)\b|^(?:to|for|in|if) "
    r"|\b(?:is|are|was|were|be|ha(?:s|ve)|can|could|will|would|should|may|must|do|need|also|try"
    r"|includes?|to|of|by|for|in|on|with|from|as|that|this|because):"
)
_SUBJECT_AND_VERB = re.compile(
    r"(?:[\w'-]+ ){1,3}(?<!\bthe )(?<!\bto )(?<!\ba )(?<!\byour )"
    r"(?:take|cost|last|run|need|require|get|come|expire|close|open|ship|cover"
    r"|appl(?:y|ie)|arrive|charge|accept|offer)s? (?!(?:of|and|or)\b)\w"
)
_AUXILIARY = r"(?:is|are|was|were|has|have|had|will|would|can|could|do|does|did|shall|should|may)"
_OPENS_A_QUESTION = rf"(?:wh(?:at|o|om|en|ere|y|ether)|how|if|{_AUXILIARY}(?:n't)?)\b"
# A subject and then its verb, which a list of things that are not known does not have.
_STATEMENT = re.compile(
    rf"(?!{_OPENS_A_QUESTION})(?:(?!(?:that|wh\w+|how|if|to|be)\b)[\w'-]+ |which ){{1,4}}"
    rf"(?:{_AUXILIARY}(?:n't|not)?\b|(?<!the )\w{{2,}}(?:s|ed) (?:\w+ )?\d)"
    r"|(?:it|they|we|he|she)(?:'\w+| \w+) \w",
    re.IGNORECASE,
)
_SOFT_BREAK = re.compile(
    r"(?:[,.!] | ?[(—–] ?|-(?=the |it )| (?=(?:because|since|as|and|yet) ))"
    r"(?:(?:because|since|as|and|yet|so) )?"
)
_OF_THE_EXCHANGE = re.compile(
    r"\b(?:i|me|my|you(?! (?:can|will|must|get))|question|request|answer|passages?|context|text"
    r"|documents?|sources?|information|data|details|mentioned|specified|provided)\b",
    re.IGNORECASE,
)
_CLOSING_QUESTION = re.compile(
    rf", (?:right|correct|ok(?:ay)?|(?:so |and )?{_OPENS_A_QUESTION}[^,]*)\?$", re.IGNORECASE
)


def claimed(sentence: str) -> str:
    lowered = sentence.lower()
    if lowered.endswith("?") and not lowered.startswith("did you know"):
        # A writer who uses no capitals has several sentences here.
        parts = re.split(r"(?<=\w{4}[.!]) ", _CLOSING_QUESTION.sub(".", sentence))
        sentence = " ".join(part for part in parts if part[-1] != "?" and _is_of_the_world(part))
    if _is_a_lead_in(lowered):
        return ""
    pieces = _CLAUSE_BREAK.split(_ATTRIBUTION.sub("", sentence))
    clauses = zip(["", *pieces[1::2]], map(_of_clause, pieces[::2]), strict=True)
    kept = [(joint, clause) for joint, clause in clauses if clause]
    return (
        "".join(joint + clause for joint, clause in kept).removeprefix(kept[0][0]) if kept else ""
    )


def is_statement(text: str) -> bool:
    return bool(_STATEMENT.match(text))


def _is_a_lead_in(lowered: str) -> bool:
    """Whether it only announces what follows. A whole statement may end in a colon too."""
    if not _LABEL.fullmatch(lowered):
        return bool(_PRESENTS.fullmatch(lowered))
    is_whole = is_statement(lowered) or _SUBJECT_AND_VERB.match(lowered)
    return not is_whole or bool(_PRESENTS.fullmatch(lowered) or _POINTS_AHEAD.search(lowered))


def _is_of_the_world(text: str) -> bool:
    """Why a question cannot be answered is not, unless a figure comes with it."""
    has_figure = any(map(str.isdigit, re.sub(_SOURCE, "", text.lower())))
    return is_statement(text) and (has_figure or not _OF_THE_EXCHANGE.search(text))


def _of_clause(clause: str) -> str:
    """The clause, or of a refusal or an offer, the statement that is joined on to it."""
    lowered = clause.lower()
    if not clause or _COURTESY.fullmatch(lowered):
        return ""
    opening = _OFFER.match(lowered) or _DECLINES.match(lowered)
    if not opening:
        return clause
    for joint in _SOFT_BREAK.finditer(clause, opening.end()):
        if _is_of_the_world(rest := clause[joint.end() :]):
            return _of_clause(rest)
    return clause if _TERMS.search(lowered) and not _OF_KNOWLEDGE.search(lowered) else ""
