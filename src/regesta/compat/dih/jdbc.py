"""From a <dataSource> and its JDBC URL to a database."""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import unquote

from msgspec import Struct
from sqlalchemy import URL

from regesta.errors import ConfigError, suggest
from regesta.mapping.dih.config import DataConfig, Element
from regesta.mapping.dih.support import source_of
from regesta.mapping.dih.variables import Scope, parse_text
from regesta.sql.database import Database

_SERVER = re.compile(
    r"jdbc:(?:jtds:)?(?P<kind>mysql|mariadb|postgresql|sqlserver)(?::\w+)??:"
    r"(?://(?P<host>\[[^\]]+\]|[^:/?;,]*)(?::(?P<port>\d+))?(?:,[^/?;]*)?/?|(?![^?;]*:))"
    r"(?P<name>[^?;]*)(?:[?;](?P<options>.*))?",
    re.IGNORECASE,
)
_ORACLE = re.compile(r"jdbc:oracle:thin:@(?://)?([^:/()]+)(?::(\d+))?([:/])([\w.]+)", re.IGNORECASE)
_CURE = "Give the database with --database URL."


class DataSource(Struct, eq=False):
    database: Database
    most_rows: int | None = None  # of each query
    has_booleans: bool = True  # else TINYINT(1) is a number


def data_sources(config: DataConfig, given: Sequence[str], scope: Scope) -> dict[int, DataSource]:
    """By the `id` of each entity. `given` holds URLs for all data sources, or NAME=URL for one."""
    urls = _urls_by_name(given, config)
    made: dict[int, DataSource] = {}
    found = {}
    for entity in config.all_entities():
        element = source_of(config, entity) or Element({}, entity.origin)
        if id(element) not in made:
            url = urls.get(element.get("name")) or urls.get("")
            made[id(element)] = _data_source(element, url, scope, config)
        found[id(entity)] = made[id(element)]
    return found


def _urls_by_name(given: Sequence[str], config: DataConfig) -> dict[str, str]:
    urls, known = {}, [name for source in config.sources if (name := source.get("name"))]
    for text in given:
        named = re.fullmatch(r"([^:=]+)=(.*)", text)
        name, url = named.groups() if named else ("", text)
        if name and name not in known:
            raise ConfigError(f'--database: there is no dataSource "{name}".{suggest(name, known)}')
        urls[name] = url
    return urls


def _data_source(element: Element, url: str | None, scope: Scope, config: DataConfig) -> DataSource:
    with element.origin.blamed():
        settings = {key: parse_text(text).fill(scope) for key, text in element.attributes.items()}
        if url is None:
            _insist_on_values(element, scope)
            database = Database(read_jdbc_url(settings), config.path.parent)
        else:
            is_jdbc = url.lower().startswith("jdbc:")
            database = Database(read_jdbc_url(settings | {"url": url}) if is_jdbc else url)
        most_rows = int(settings.get("maxRows") or 0)
    is_numeric = "tinyint1isbit=false" in settings.get("url", "").lower()
    is_numeric |= element.is_set("convertType") and database.kind == "mysql"
    return DataSource(database, most_rows if most_rows > 0 else None, not is_numeric)


def _insist_on_values(element: Element, scope: Scope) -> None:
    if element.get("encryptKeyFile"):
        raise ValueError(f"an encrypted password is not supported. {_CURE}")
    for key in ("url", "user", "password"):
        for name in parse_text(element.get(key)).names():
            if name.value(scope) is None:
                param = name.full.removeprefix("dih.request.")
                raise ValueError(f"${{{name.full}}} is not set. Add --param {param}=…, or: {_CURE}")


def read_jdbc_url(settings: Mapping[str, str]) -> URL:
    """Raises ValueError. Options that only tune Java's driver are dropped."""
    text = settings.get("url", "").strip()
    user, password = settings.get("user") or None, settings.get("password") or None
    if text.lower().startswith("jdbc:sqlite:"):
        path = text[len("jdbc:sqlite:") :].removeprefix("file:").partition("?")[0]
        return URL.create("sqlite", database=path)
    if oracle := _ORACLE.fullmatch(text):
        host, port, mark, name = oracle.groups()
        service = {"service_name": name} if mark == "/" else {}
        place = (host, int(port or 1521), None if service else name)
        return URL.create("oracle+oracledb", user, password, *place, service)
    if not (found := _SERVER.fullmatch(text)):
        scheme = re.match(r"jdbc:\w+", text)
        what = (
            f"a {scheme[0]} URL of this form cannot be read" if scheme else "there is no JDBC url"
        )
        raise ValueError(f"{what}. {_CURE}")
    pairs = (pair.partition("=") for pair in re.split("[&;]", found["options"] or ""))
    options = {key.lower(): value for key, value in settings.items()}
    options |= {key.lower(): unquote(value) for key, _, value in pairs}
    kind, query = _DIALECTS[found["kind"].lower()]
    return URL.create(
        kind,
        options.get("user") or None,
        options.get("password") or None,
        (found["host"] or "localhost").strip("[]"),
        int(found["port"]) if found["port"] else None,
        unquote(found["name"]) or options.get("databasename") or options.get("database"),
        query(options),
    )


def _mysql(options: Mapping[str, str]) -> dict[str, str]:
    query, mode = {}, options.get("sslmode", "").lower().replace("-", "_")
    if mode.startswith("verify") or options.get("verifyservercertificate") == "true":
        query["ssl_verify_cert"] = "true"
        query |= {"ssl_verify_identity": "true"} if mode.endswith(("identity", "full")) else {}
        query |= {"ssl_ca": options["serversslcert"]} if "serversslcert" in options else {}
    elif mode in ("required", "trust") or options.get("requiressl") == "true":
        query["ssl_check_hostname"] = "false"  # any option of TLS makes the driver insist on it
    if variables := options.get("sessionvariables"):
        query["init_command"] = f"SET {variables}"
    return query


def _postgresql(options: Mapping[str, str]) -> dict[str, str]:
    query = {"sslmode": "verify-full"} if options.get("ssl") in ("true", "") else {}
    query |= {key: options[key] for key in ("sslmode", "sslrootcert", "options") if key in options}
    if schema := options.get("currentschema"):
        query["options"] = f"{query.get('options', '')} -csearch_path={schema}".strip()
    return query


_DIALECTS = {
    "mysql": ("mysql", _mysql),
    "mariadb": ("mysql", _mysql),
    "postgresql": ("postgresql", _postgresql),
    "sqlserver": ("mssql+pymssql", lambda options: {}),
}
