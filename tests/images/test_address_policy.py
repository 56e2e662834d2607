"""Only the pure check: nothing here connects to anything."""

from ipaddress import ip_address

import pytest

from regesta.images.download import AddressPolicy, is_public

PRIVATE = """
127.0.0.1 127.8.8.8 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.10.10 100.64.0.1 192.0.0.192
198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1 fec0::1 fd00::1 ff0e::1
::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:0a00:0001:: 2001::1
"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_a_private_address_is_known_in_every_disguise(address):
    assert not is_public(ip_address(address))


@pytest.mark.parametrize("address", ["93.1.2.3", "2a00::1", "::ffff:93.1.2.3", "64:ff9b::93.1.2.3"])
def test_a_public_address_passes(address):
    assert is_public(ip_address(address))


def test_an_allowance_is_for_its_names_and_networks_alone():
    allowance = AddressPolicy(["Scans.intern", "10.1.0.0/16"])
    assert allowance.permits("scans.intern", "192.168.0.4")
    assert allowance.permits("other.intern", "10.1.9.9")
    assert not allowance.permits("other.intern", "10.2.0.1")
    assert not allowance.permits("other.intern", "::1")
