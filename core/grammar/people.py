"""Words for people, and what a styled caption must never say of them."""

import re

PEOPLE = frozenset({
    "man", "men", "woman", "women", "person", "people", "boy", "boys", "girl", "girls", "child", "children", "kid",
    "kids", "baby", "toddler", "guy", "guys", "lady", "ladies", "player", "players", "skier", "surfer", "skateboarder",
    "snowboarder", "rider", "someone", "crowd",
})  # fmt: skip

_ALSO_PEOPLE = """couple family group team teen teenager adult male female gentleman gentlemen mother father wife
husband bride groom friend student worker chef cook soldier officer batter catcher pitcher umpire skater biker driver
passenger pedestrian tourist spectator fan infant dude individual photographer face head hair body smile hand look"""
_NEVER = """ugly stupid stupidly dumb idiot idiots idiotic moron fool fools foolish loser losers fat obese chubby skinny
hideous crazy insane retarded drunk drunken abused evil creepy freak annoying pathetic disgusting crappy crap sexy
naked fart farts farting pee peeing poop pooping butt supremacy homeless thief steal stealing kill killing suicide
beggar beggars awkwardly"""
_NOT_OF_PEOPLE = """bad worst dead dying dirty filthy weird strange terrible horrible awful lazy poor silly broken
damaged rotten sick ill scary mad invisible wrong dangerous troubled aggressive miserable abandoned rough tough stained
shallow nasty gross smelly clumsy awkward"""
_CHILDREN = "boy boys girl girls child children kid kids baby babies toddler toddlers teen teens teenager teenagers"
_COURTSHIP = r"lover lovers date dating in\Wlove girlfriend boyfriend crush romantic romance"
_LIKENESSES = "monkey ape gorilla chimp pig hog cow whale hippo elephant rat lizard dog clown girl baby zombie monster"


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


_PERSON = _any_of(" ".join([*sorted(PEOPLE), _ALSO_PEOPLE])) + "s?"
DISCOURTESY = re.compile(
    rf"""\b(?:
        {_any_of(_NEVER)}
        | {_any_of(_NOT_OF_PEOPLE)} (?:\W+(?!(?:with|near|and|by|as|for|to|behind|while)\b)\w+){{0,2}} \W+ {_PERSON}
        | (?:is|are|looks?|looking|being) \W+ (?:\w+\W+)? {_any_of(_NOT_OF_PEOPLE)}
        | {_any_of(_CHILDREN)} \b.*\b {_any_of(_COURTSHIP)}
        | (?:like|be) \W+ (?:an?\W+)? {_any_of(_LIKENESSES)}s?
    )\b""",
    re.VERBOSE | re.IGNORECASE,
)
