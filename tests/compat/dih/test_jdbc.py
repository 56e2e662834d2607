"""JDBC URLs and their options."""

import pytest

from regesta.compat.dih.jdbc import read_jdbc_url


@pytest.mark.parametrize(
    ("jdbc", "expected"),
    [
        ("jdbc:mysql://db:3307/jda?useUnicode=true&user=dih", "mysql://dih@db:3307/jda"),
        ("jdbc:mariadb:sequential://one,two/jda", "mysql://u@one/jda"),
        ("jdbc:mysql:///jda", "mysql://u@localhost/jda"),
        ("jdbc:postgresql:jda", "postgresql://u@localhost/jda"),
        ("jdbc:postgresql://[::1]/jda?sslmode=require", "postgresql://u@[::1]/jda?sslmode=require"),
        ("jdbc:sqlite:data/jda.db", "sqlite:///data/jda.db"),
        ("jdbc:sqlserver://db:1433;databaseName=jda", "mssql+pymssql://u@db:1433/jda"),
        ("jdbc:oracle:thin:@db:1521:jda", "oracle+oracledb://u@db:1521/jda"),
    ],
)
def test_jdbc_urls_are_read(jdbc, expected):
    assert str(read_jdbc_url({"url": jdbc, "user": "u"})) == expected


@pytest.mark.parametrize(
    ("jdbc", "password"),
    [
        ("jdbc:mysql://db/jda?password=a;b=c&useUnicode=true", "a;b=c"),
        ("jdbc:mysql://db/jda?user=u;password=a%26b", "a&b"),
        ("jdbc:mysql://u:a;b&c@d@db/jda", "a;b&c@d"),
        ("jdbc:postgresql://db/jda?password=a;b&ssl", "a;b"),
        ("jdbc:sqlserver://db;password={a;b}}c};databaseName=jda", "a;b}c"),
        ("jdbc:sqlserver://db;password=a&b%20c;databaseName=jda;", "a&b%20c"),
    ],
)
def test_a_password_in_a_jdbc_url_is_not_cut(jdbc, password):
    url = read_jdbc_url({"url": jdbc})
    assert (url.password, url.host, url.database) == (password, "db", "jda")


@pytest.mark.parametrize(
    ("jdbc", "host", "port"),
    [
        ("jdbc:sqlserver://;serverName=db;portNumber=1444", "db", 1444),
        ("jdbc:sqlserver://db;instanceName=ARCHIVE", "db\\ARCHIVE", None),
        ("jdbc:sqlserver://db\\ARCHIVE;integratedSecurity=false", "db\\ARCHIVE", None),
        ("jdbc:sqlserver://db\\ARCHIVE:1444", "db", 1444),
        ("jdbc:jtds:sqlserver://db/jda;instance=ARCHIVE", "db\\ARCHIVE", None),
    ],
)
def test_sql_servers_instance_and_port_are_kept(jdbc, host, port):
    url = read_jdbc_url({"url": jdbc})
    assert (url.host, url.port) == (host, port)


@pytest.mark.parametrize(
    ("jdbc", "query"),
    [
        ("sqlserver://db;encrypt=true;trustServerCertificate=true", {"encryption": "require"}),
        ("sqlserver://db;encrypt=false", {}),
        ("jtds:sqlserver://db/jda;ssl=require", {"encryption": "require"}),
        ("mysql://db/jda?useSSL=TRUE&enabledTLSProtocols=TLSv1.2", {"ssl": "true"}),
        ("mysql://db/jda?useSSL=false&allowPublicKeyRetrieval=true", {"ssl_disabled": "true"}),
        ("mysql://db/jda?useCursorFetch=true&socketTimeout=5&passwordCharacterEncoding=utf8", {}),
        ("mysql://db/jda?sessionVariables=a=1;b=2", {"init_command": "SET a=1,b=2"}),
        ("mysql://db/jda?useUnicode=true;sslMode=VERIFY_CA", {"ssl_verify_cert": "true"}),
        (
            "mysql://db/jda?sslMode=REQUIRED&serverSslCert=ca.pem",
            {"ssl_verify_cert": "true", "ssl_ca": "ca.pem"},
        ),
        ("mariadb://db/jda?useSsl=true", {"ssl_verify_identity": "true"}),
        (
            "postgresql://db/jda?ssl=true&sslcert=a.pem&channelBinding=require",
            {"sslmode": "verify-full", "sslcert": "a.pem", "channel_binding": "require"},
        ),
    ],
)
def test_jdbc_options_of_security_reach_the_driver(jdbc, query):
    assert read_jdbc_url({"url": f"jdbc:{jdbc}"}).query == query


@pytest.mark.parametrize(
    ("jdbc", "words"),
    [
        ("sqlserver://db;encrypt=true", "verifies no certificate"),
        ("sqlserver://db;encrypt=strict;trustServerCertificate=true", "verifies no certificate"),
        ("jtds:sqlserver://db/jda;ssl=authenticate", "verifies no certificate"),
        ("sqlserver://db;integratedSecurity=true", "integratedsecurity"),
        ("sqlserver://db;password=a;hush", "in braces"),
        ("mysql://db/jda?password=a&hush", "%26"),
        ("mysql://db/jda?password=hush;sslMode=VERIFY_IDENTITY", "%3B"),
        ("mariadb://db/jda?localSocket=other.sock", "localsocket"),
        ("postgresql://db/jda?port=5433", "port"),
        ("mysql://db/jda?sslMode=VERIFY_EVERYTHING", "sslMode"),
        ("mysql://db/jda?trustCertificateKeyStoreUrl=file:hush.jks", "keystoreurl"),
        ("mysql://db/jda?socksProxyHost=gate", "socksproxyhost"),
        ("mysql://(host=db,sslMode=VERIFY_CA,password=hush)/jda", "cannot be read"),
        ("mariadb://db/jda?serverSslCert=classpath:ca.pem", "give its path"),
        ("postgresql://db/jda?sslfactory=org.example.Own", "sslfactory"),
    ],
)
def test_a_jdbc_url_that_cannot_be_honoured_is_refused_without_its_secrets(jdbc, words):
    with pytest.raises(ValueError, match=words) as refusal:
        read_jdbc_url({"url": f"jdbc:{jdbc}"})
    assert "hush" not in str(refusal.value)


def test_an_unknown_jdbc_url_names_the_cure():
    with pytest.raises(ValueError, match=r"a jdbc:h2 URL .* --database URL"):
        read_jdbc_url({"url": "jdbc:h2:mem:secret"})
