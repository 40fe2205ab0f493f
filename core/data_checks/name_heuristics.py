"""Heuristics on column names. Callers combine a name match with evidence from the values."""

import re

_PERSON_TERMS = (
    "patient|customer|client|subject|participant|person|user|employee|student|respondent|"
    "applicant|borrower|animal|donor|player|speaker"
)
# Without an identifier suffix, these terms may also denote a size or a type.
_ENTITY_TERMS = "member|account|household|family|policy|machine|device|kunde|kunden|cust|pat|subj"
_ID_SUFFIXES = "id|no|nr|nbr|num|number|nummer|key|ref|#"
_IDENTIFIER_PATTERN = re.compile(
    r"(^| )(id|uid|uuid|guid|mrn|ssn|serial)$|^id |^(no|nr|#|ref|row|key|index|idx)$|"
    rf"^(row|case|record|order|invoice|line|serial|phone|ticket|sample|sample code)"
    rf" ?({_ID_SUFFIXES})$|"
    r"编号|序号|号码|账号|帐号|卡号|工号|学号|单号|[^\x00-\x7f]id$"
)
_SUBJECT_ID_PATTERN = re.compile(
    rf"(^| )({_PERSON_TERMS}|{_ENTITY_TERMS}) ?({_ID_SUFFIXES})$|"
    rf"^({_PERSON_TERMS}) ?(code|name)?$|^(id|mrn)$|"
    rf"^id ({_PERSON_TERMS}|{_ENTITY_TERMS})$|"
    r"^(客户|用户|患者|病人|会员|员工|学生)(id|编号|号|姓名)$|^(学号|工号|账号|卡号|住院号|病历号)$"
)
_BIRTH_DATE_PATTERN = re.compile(r"birth|born|(^| )dob($| )|geburt|出生|生日")
_TIME_UNITS = "days?|weeks?|months?|years?|yrs|hours?|tage|monate|jahre"
_FOLLOW_UP_PATTERN = re.compile(
    rf"follow ?up|(^| )(fu|surv|survival|os|pfs|dfs|rfs|efs|event|censor\w*|obs)"
    rf" ?(time|{_TIME_UNITS})|"
    rf"(^| )(time|{_TIME_UNITS}) (to|until|till)"
    r" (event|death|relapse|recurrence|failure|progression)|"
    r"^[a-z]time$|^(tte|lenfol)$|nachbeobachtung|überlebenszeit|随访|生存时间|生存期"
)
_BARE_DURATION_PATTERN = re.compile(rf"^(t|time|zeit|时间|(time (in )?)?({_TIME_UNITS}))$")
_STATUS_DATE_PATTERN = re.compile(
    r"(^| )(status|updated?|modified|clos(ed|ing|e)|cancel\w*|resol\w+|end(ed)?|exit|terminat\w+)"
    r"($| )|状态|更新|结束|取消"
)
_TARGET_PATTERN = re.compile(
    r"churn|target|label|(^| )class$|outcome|surviv|default|fraud|fail|diagnos|disease|attrition|"
    r"exited|status|result|species|^y$|流失|违约|是否|结果|标签|类别"
)


def _normalize_name(name: str) -> str:
    return re.sub(r"[\s_.\-]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).strip().lower()


def is_identifier_name(name: str) -> bool:
    """Return whether `name` suggests an identifier of a row or of a subject."""
    return bool(_IDENTIFIER_PATTERN.search(_normalize_name(name))) or is_subject_id_name(name)


def is_subject_id_name(name: str) -> bool:
    """Return whether `name` suggests the ID of a person or entity that can have several rows."""
    return bool(_SUBJECT_ID_PATTERN.search(_normalize_name(name)))


def is_target_name(name: str) -> bool:
    """Return whether `name` suggests a target column, such as `churn` or `label`."""
    return bool(_TARGET_PATTERN.search(_normalize_name(name)))


def is_birth_date_name(name: str) -> bool:
    """Return whether `name` suggests a date of birth."""
    return bool(_BIRTH_DATE_PATTERN.search(_normalize_name(name)))


def is_follow_up_name(name: str) -> bool:
    """Return whether `name` suggests the time until an event, such as `futime` or `os_months`."""
    return bool(_FOLLOW_UP_PATTERN.search(_normalize_name(name)))


def is_bare_duration_name(name: str) -> bool:
    """Return whether `name` is an unqualified duration, such as `time` or `days`."""
    return bool(_BARE_DURATION_PATTERN.search(_normalize_name(name)))


def is_status_date_name(name: str) -> bool:
    """Return whether `name` suggests the date on which a record was last changed or closed."""
    return bool(_STATUS_DATE_PATTERN.search(_normalize_name(name)))
