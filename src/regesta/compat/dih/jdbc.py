"""JDBC data sources: translating a <dataSource> and its JDBC URL into a database URL."""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import unquote

from msgspec import Struct
from sqlalchemy import URL

from regesta.compat.dih.config import ConfigElement, DataConfig, data_source_of
from regesta.compat.dih.variables import VariableScope, parse_template
from regesta.errors import ConfigError, suggest
from regesta.sql.database import Database

_HOST = r"(?P<host>\[[^\]]+\]|[\w.\\-]*)(?::(?P<port>\d+))?"
_SERVER = re.compile(
    r"jdbc:(?P<kind>mysql|mariadb|postgresql)(?::\w+)??:"
    r"(?://(?:(?P<user>[^:@/?]*)(?::(?P<password>[^/?]*))?@)?"
    rf"{_HOST}(?:,[\w.:,\[\]-]*)?(?:/|(?=[?;]|$))|(?![^?;]*[:/]))"
    r"(?P<name>[^?;]*)(?:[?;](?P<options>.*))?",
    re.IGNORECASE,
)
_SQL_SERVER = re.compile(
    rf"jdbc:(?:jtds:)?sqlserver://{_HOST}(?:/(?P<name>[^;]*))?(?:;(?P<options>.*))?", re.IGNORECASE
)
_SQL_SERVER_OPTION = re.compile(
    r"[\s;]*(?P<name>[\w .]+?)\s*=\s*(?:\{(?P<braced>(?:[^}]|\}\})*)\}\s*|(?P<bare>[^;{][^;]*|))"
    r"(?:;[\s;]*|$)"
)
_ORACLE = re.compile(r"jdbc:oracle:thin:@(?://)?([^:/()]+)(?::(\d+))?([:/])([\w.]+)", re.IGNORECASE)
_GIVE_URL = "Give the database with --database URL."

# The names of options that say how a connection is protected or who logs in.
_SECURITY = re.compile(
    "ssl|tls|cert|trust|keystore|crypt|cipher|auth|secure|security|kerberos|gss|jaas|ntlm|token"
    "|credential|publickey|channelbinding|socks|proxy|socketfactory|wallet|fips|password[123]"
)
# Security options that can be ignored, with the values that ask for no more than is done anyway.
_HARMLESS = {
    "allowpublickeyretrieval": "true",
    "authentication": "notspecified|sqlpassword",
    "authenticationscheme": "nativeauthentication",
    "columnencryptionsetting": "disabled",
    "enabledsslprotocolsuites": r".*tlsv1\.2.*",
    "enabledtlsprotocols": r".*tlsv1\.2.*",
    "encryptkeyfile": ".*",  # DIH's own, for the attribute "password"
    "fips": "false",
    "integratedsecurity": "false",
    "tlsversions": r".*tlsv1\.2.*",
    "usentlmv2": "true",
    "usepipelineauth": ".*",
}
_MAY_HOLD_SEMICOLON = ("user", "password", "sslpassword", "sessionvariables", "options")
_NEXT_NAME = re.compile(r";(\w+)=")
# If these were ignored, another database might be read, or other rows of it.
_ADDRESS_OPTIONS = ("host", "port", "dbname", "service", "localsocket", "pipe", "initsql")

_UNVERIFIED = {"ssl": "true"}
_VERIFY_CA = {"ssl_verify_cert": "true"}
_VERIFY_IDENTITY = {"ssl_verify_identity": "true"}
_MYSQL_MODES: dict[str, dict[str, str]] = {  # as MySQL's and MariaDB's drivers name them
    "disabled": {"ssl_disabled": "true"},
    "disable": {"ssl_disabled": "true"},
    "preferred": {},
    "required": _UNVERIFIED,
    "trust": _UNVERIFIED,
    "verify_ca": _VERIFY_CA,
    "verify_identity": _VERIFY_IDENTITY,
    "verify_full": _VERIFY_IDENTITY,
}
_POSTGRESQL_OPTIONS = {
    **{name: name for name in ("sslmode", "sslrootcert", "sslcert", "sslkey", "sslpassword")},
    "channelbinding": "channel_binding",
    "gssencmode": "gssencmode",
    "options": "options",
    "requireauth": "require_auth",
    "sslnegotiation": "sslnegotiation",
}


class JdbcDataSource(Struct, eq=False):
    """A <dataSource>: its database, and the settings that affect its rows."""

    database: Database
    max_rows: int | None = None  # the limit for each query
    has_booleans: bool = True  # else TINYINT(1) is a number


def data_sources(
    config: DataConfig, given: Sequence[str], scope: VariableScope
) -> dict[int, JdbcDataSource]:
    """Return each entity's data source, by the entity's `id`.

    `given` holds URLs that replace the file's own: URL for all data sources, or NAME=URL for one.
    """
    urls = _urls_by_name(given, config)
    made: dict[int, JdbcDataSource] = {}
    found = {}
    for entity in config.all_entities():
        element = data_source_of(config, entity) or ConfigElement({}, entity.origin)
        if id(element) not in made:
            url = urls.get(element.get("name")) or urls.get("")
            made[id(element)] = _data_source(element, url, scope, config)
        found[id(entity)] = made[id(element)]
    return found


def read_jdbc_url(settings: Mapping[str, str]) -> URL:
    """Translate the attributes of a <dataSource> into a URL. Raises ValueError.

    Options that only tune Java's driver are dropped. A security option that cannot be honoured is
    an error.
    """
    text = settings.get("url", "").strip()
    if text.lower().startswith("jdbc:sqlite:"):
        path = text[len("jdbc:sqlite:") :].removeprefix("file:").partition("?")[0]
        return URL.create("sqlite", database=path)
    # Each function below removes the options that it honours.
    options = {key.lower(): value for key, value in settings.items()}
    if found := _ORACLE.fullmatch(text):
        url = _oracle(found, options)
    elif found := _SQL_SERVER.fullmatch(text):
        options |= _sql_server_options(found["options"] or "")
        url = _sql_server(found, options)
    elif found := _SERVER.fullmatch(text):
        options |= _url_options(found["options"] or "")
        url = _server(found, options)
    else:
        scheme = re.match(r"jdbc:\w+", text)
        what = (
            f"a {scheme[0]} URL of this form cannot be read" if scheme else "there is no JDBC url"
        )
        raise ValueError(f"{what}. {_GIVE_URL}")
    for name, value in options.items():
        if _SECURITY.search(name) and not re.fullmatch(_HARMLESS.get(name, ""), value.lower()):
            raise _unsupported(name)
    return url


def _urls_by_name(given: Sequence[str], config: DataConfig) -> dict[str, str]:
    urls, known = {}, [name for source in config.sources if (name := source.get("name"))]
    for text in given:
        named = re.fullmatch(r"([^:=]+)=(.*)", text)
        name, url = named.groups() if named else ("", text)
        if name and name not in known:
            raise ConfigError(f'--database: there is no dataSource "{name}".{suggest(name, known)}')
        urls[name] = url
    return urls


def _data_source(
    element: ConfigElement, url: str | None, scope: VariableScope, config: DataConfig
) -> JdbcDataSource:
    with element.origin.locating_errors():
        settings = {
            key: parse_template(text).fill(scope) for key, text in element.attributes.items()
        }
        if url is None:
            _require_connection_values(element, scope)
            database = Database(read_jdbc_url(settings), config.path.parent)
        else:
            is_jdbc = url.lower().startswith("jdbc:")
            database = Database(read_jdbc_url(settings | {"url": url}) if is_jdbc else url)
        max_rows = int(settings.get("maxRows") or 0)
    is_numeric = "tinyint1isbit=false" in settings.get("url", "").lower()
    is_numeric |= element.is_set("convertType") and database.kind == "mysql"
    return JdbcDataSource(database, max_rows if max_rows > 0 else None, not is_numeric)


def _require_connection_values(element: ConfigElement, scope: VariableScope) -> None:
    if element.get("encryptKeyFile"):
        raise ValueError(f"an encrypted password is not supported. {_GIVE_URL}")
    for key in ("url", "user", "password"):
        for name in parse_template(element.get(key)).names():
            if name.value(scope) is None:
                param = name.full.removeprefix("dih.request.")
                raise ValueError(
                    f"${{{name.full}}} is not set. Add --param {param}=…, or: {_GIVE_URL}"
                )


def _unsupported(option: str, cure: str = _GIVE_URL) -> ValueError:
    return ValueError(f"the JDBC option {option} cannot be honoured as it is set. {cure}")


def _pop_flag(options: dict[str, str], name: str) -> bool | None:
    """Remove an option that is true or false, and return its value."""
    value = options.pop(name, None)
    if value is not None and value.lower() not in ("true", "yes", "1", "", "false", "no", "0"):
        raise _unsupported(name)
    return None if value is None else value.lower() in ("true", "yes", "1", "")


def _oracle(found: re.Match[str], options: Mapping[str, str]) -> URL:
    host, port, mark, name = found.groups()
    service = {"service_name": name} if mark == "/" else {}
    user, password = options.get("user") or None, options.get("password") or None
    place = (host, int(port or 1521), None if service else name)
    return URL.create("oracle+oracledb", user, password, *place, service)


def _url_options(text: str) -> dict[str, str]:
    """Parse the options after "?". Java splits them at "&" only, but people also write ";"."""
    options, name = {}, ""
    for pair in filter(None, text.split("&")):
        while pair:
            before = name
            name, sign, value = pair.partition("=")
            name, pair = name.strip().lower(), ""
            if before == "password" and not sign and name != "ssl":
                raise ValueError('write "&" in the password of a JDBC URL as %26.')
            if name not in _MAY_HOLD_SEMICOLON or (name == "user" and "=" in value):
                value, _, pair = value.partition(";")
            if name == "password" and any(map(_SECURITY.search, _NEXT_NAME.findall(value.lower()))):
                raise ValueError('part the options of a JDBC URL by "&", and write ";" as %3B.')
            options[name] = unquote(value)
    return options


def _server(found: re.Match[str], options: dict[str, str]) -> URL:
    is_postgresql = found["kind"].lower() == "postgresql"
    is_mariadb = found["kind"].lower() == "mariadb"
    if name := next(filter(options.get, _ADDRESS_OPTIONS), None):
        raise _unsupported(name)
    return URL.create(
        "postgresql" if is_postgresql else "mysql",
        unquote(found["user"] or "") or options.get("user") or None,
        unquote(found["password"] or "") or options.get("password") or None,
        (found["host"] or "localhost").strip("[]"),
        int(found["port"]) if found["port"] else None,
        unquote(found["name"]) or options.get("databasename") or options.get("database"),
        _postgresql(options) if is_postgresql else _mysql(options, is_mariadb),
    )


def _mysql(options: dict[str, str], is_mariadb: bool) -> dict[str, str]:
    authority = options.pop("serversslcert", "")
    if authority.startswith(("classpath:", "-----")):
        raise _unsupported("serverSslCert", "Put the certificate in a file, and give its path.")
    older = _mode_of_older_options(options, is_mariadb or bool(authority), bool(authority))
    named = options.pop("sslmode", "").lower().replace("-", "_")
    mode = "verify_ca" if authority and named in ("required", "preferred") else named or older
    if mode not in _MYSQL_MODES:
        raise _unsupported("sslMode")
    query = dict(_MYSQL_MODES[mode])
    if authority and mode.startswith("verify"):
        query["ssl_ca"] = authority
    if variables := options.get("sessionvariables"):
        query["init_command"] = "SET " + re.sub(r";(?=\s*[@\w.]+\s*=)", ",", variables)
    return query


def _mode_of_older_options(options: dict[str, str], is_mariadb: bool, has_authority: bool) -> str:
    """Return the sslMode that older options stand for. MariaDB's driver verifies by default."""
    names = ("usessl", "requiressl", "verifyservercertificate", "trustservercertificate")
    uses, requires, verifies, trusts = (_pop_flag(options, name) for name in names)
    skips_host = _pop_flag(options, "disablesslhostnameverification")
    if not (uses or requires or verifies or has_authority):
        return "disabled" if uses is False else "preferred"
    if is_mariadb and not trusts and verifies is not False:
        return "verify_ca" if skips_host else "verify_full"
    return "verify_ca" if verifies else "required"


def _postgresql(options: dict[str, str]) -> dict[str, str]:
    query = {"sslmode": "verify-full"} if _pop_flag(options, "ssl") else {}
    if options.get("sslfactory", "").endswith((".NonValidatingFactory", ".LibPQFactory")):
        is_trusting = options.pop("sslfactory").endswith(".NonValidatingFactory")
        query = {"sslmode": "require"} if query and is_trusting else query
    query |= {own: options.pop(it) for it, own in _POSTGRESQL_OPTIONS.items() if it in options}
    if schema := options.get("currentschema"):
        query["options"] = f"{query.get('options', '')} -csearch_path={schema}".strip()
    return query


def _sql_server_options(text: str) -> dict[str, str]:
    """Parse pairs between semicolons.

    A value may stand in braces, and nothing is percent-encoded.
    """
    options, position = {}, 0
    while text[position:].strip("; "):
        if not (found := _SQL_SERVER_OPTION.match(text, position)):
            raise ValueError(
                "an option of the JDBC URL is not NAME=VALUE."
                ' Put a password with ";" in braces, as in password={a;b}.'
            )
        is_braced = found["braced"] is not None
        value = found["braced"].replace("}}", "}") if is_braced else found["bare"].strip()
        options[found["name"].lower()] = value
        position = found.end()
    return options


def _sql_server(found: re.Match[str], options: dict[str, str]) -> URL:
    """Translate a URL of Microsoft's driver or of jTDS."""

    def first(*names: str) -> str:
        return next(filter(None, map(options.get, names)), "")

    host, _, instance = (first("servername", "server") or found["host"]).partition("\\")
    host, instance = host.strip("[]") or "localhost", first("instancename", "instance") or instance
    port = first("portnumber", "port") or found["port"]
    if port and not port.isdecimal():
        raise _unsupported("portNumber")
    user = "\\".join(filter(None, [first("domain"), first("username", "user")]))
    return URL.create(
        "mssql+pymssql",
        user or None,
        first("password") or None,
        f"{host}\\{instance}" if instance and not port else host,  # a port says more than a name
        int(port) if port else None,
        first("databasename", "database") or found["name"] or None,
        _sql_server_encryption(options),
    )


def _sql_server_encryption(options: dict[str, str]) -> dict[str, str]:
    """Translate the encryption options.

    pymssql can require encryption, but verifies no certificate.
    """
    encrypt, jtds = options.pop("encrypt", "").lower(), options.pop("ssl", "").lower()
    trusts = _pop_flag(options, "trustservercertificate")
    is_off = encrypt in ("false", "no", "optional")
    is_on = encrypt in ("true", "yes", "mandatory")
    if trusts or is_off:
        options.pop("hostnameincertificate", None)  # Java does not look at it then either
    is_unverified = is_off or (is_on and trusts) or (not encrypt and trusts is not False)
    if not is_unverified or jtds not in ("", "off", "request", "require"):
        raise _unsupported(
            "ssl" if jtds else "encrypt" if encrypt else "trustServerCertificate",
            "pymssql verifies no certificate. To encrypt without that, write"
            " encrypt=true;trustServerCertificate=true. To verify, give the database with"
            " --database mssql+pyodbc://…",
        )
    return {"encryption": "require"} if is_on or jtds == "require" else {}
