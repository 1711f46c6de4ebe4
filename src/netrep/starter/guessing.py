"""Works out, for `netrep init`, where the labels are and which classes are normal.

Where the names allow two readings, it asks instead of choosing.
"""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from netrep.datasets import classes
from netrep.errors import NetrepError, some, suggest

# A column of one of these names is taken as the label, the earlier the rather.
LABELS = "label labels class attack attack_cat attack_type category target tag".split()
LABEL_LIKE = (
    r"(.*_)?(labels?|class(es)?|classification|attacks?|anomal(y|ous)|malicious|malware|intrusion"
    r"|benign|threat|truth|verdict)(_.*)?|y|outcome|is(attack|anomaly|malicious|benign)|.*label"
)
# The last column is suspected too if it has one of these names, or only these values.
LAST_LABEL_LIKE = r"(.*_)?(type|kind|family|stage|activity|category|result|status|device|app)"
YES_OR_NO = {"0", "1"}, {"-1", "1"}, {"false", "true"}, {"no", "yes"}, {"bad", "good"}
START = r"(?<![a-z])(?<!non.)(?<!not.)"  # of a word that nothing negates
NORMAL = START + r"(benign|normal|legit|harmless|(non|not?).?(attack|malicious|anomal))"
ATTACK = START + (
    r"(attack|malicious|malware|anomal|abnormal|botnet|d?dos(?![a-z])|exploit|intrusion|suspicious"
    r"|(port.?)?scan(s|ning)?(?![a-z])|brute.?force|spoof|flood|mirai)"
)
UNCLEAR = START + r"(background|unknown|unlabell?ed)"
# Folders that divide a recording, and are no classes.
PERIOD = (
    r"(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?([-_ ][\d_ .-]+)?"
    r"|(day|week|hour|run|part|batch|session)[-_ ]?\d+|train(ing)?|test(ing)?|val(id(ation)?)?"
    r"|(19|20)\d\d([-_.]?\d\d){0,2}([-_ t][\d_:-]+)?|\d\d[-_.]\d\d[-_.](19|20)\d\d"
)
NO_LABELS = "if all of it is normal traffic, add --no-labels"


def has_word(pattern: str, name: str) -> bool:
    return bool(re.search(pattern, name.lower()))


def names_a_class(name: str) -> bool:
    return has_word(NORMAL, name) or has_word(ATTACK, name)


def class_folders(folders: Sequence[tuple[str, ...]], example: str | None) -> list[str] | None:
    """Return each capture's class, given the folders above each; or None if they name no classes.

    `example` is the name of one class's folder, which the user has given.
    """
    depth = max(map(len, folders))
    levels = [[path[min(at, len(path) - 1)] for path in folders] for at in range(depth)]
    if example:
        for level in levels:
            if example in level:
                return level
        known = {name for level in levels for name in level}
        raise NetrepError(f"No folder of captures is called '{example}': {suggest(example, known)}")

    varied = [level for level in levels if len(set(level)) > 1 and not _are_periods(level)]
    marked = [level for level in varied if any(has_word(NORMAL, name) for name in level)]
    if marked:
        # A deeper level is better where it keeps the normal captures apart and names the attacks.
        is_normal = [has_word(NORMAL, name) for name in marked[0]]
        return next(
            level
            for level in reversed(marked)
            if (
                [has_word(NORMAL, name) for name in level] == is_normal
                and not any(_are_periods([name]) for name in level)
            )
            or level is marked[0]
        )
    if not varied:
        return None
    # Where each folder lies in only one of the level above, as a device does under its maker,
    # the deepest are the classes.
    if all(
        len(set(zip(level, varied[-1], strict=True))) == len(set(varied[-1])) for level in varied
    ):
        return varied[-1]
    choices = " or ".join(
        f"--label {level[0]} (for {some(sorted(set(level)), 3)})" for level in varied
    )
    raise NetrepError(f"Several levels of folders could be the classes: add {choices}.")


def _are_periods(names: Iterable[str]) -> bool:
    return all(re.fullmatch(PERIOD, name.lower()) for name in names)


def check_unlabelled(source: Path, names: Sequence[str], cure: str) -> None:
    """Refuse to take all traffic as normal where the files' names tell of classes."""
    attacks = [name for name in names if has_word(ATTACK, name)]
    normal = [name for name in names if has_word(NORMAL, name)]
    if telling := attacks or (normal if len(normal) < len(names) else []):
        raise NetrepError(
            f"The name {telling[0]} suggests that {source} has classes: {cure}; or {NO_LABELS}."
        )


def normal_classes(names: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """Return the classes that are no attacks. `patterns` are the user's, and may hold a *."""
    keys = dict(zip(names, classes.keys(names), strict=True))
    if patterns:
        found = []
        for pattern in classes.keys(patterns):
            matching = [n for n, key in keys.items() if key == pattern or fnmatchcase(key, pattern)]
            if not matching:
                raise NetrepError(
                    f"--normal names no class '{pattern}': {suggest(pattern, keys.values())}"
                )
            found += matching
        return list(dict.fromkeys(found))
    usual = classes.normal_keys(keys.values(), None)
    usual += ["no"] if set(keys.values()) == {"no", "yes"} else []
    normal = [name for name, key in keys.items() if key in usual or has_word(NORMAL, key)]
    unclear = [name for name in names if has_word(UNCLEAR, name) and name not in normal]
    if unclear and any(map(names_a_class, names)):
        raise NetrepError(
            f"It is unclear whether {some(map(repr, unclear), 3)} is an attack. Name all classes "
            f"that are not with --normal, once for each or as a pattern such as '*background*'. "
            f"The classes are {some(map(repr, names))}."
        )
    return normal
