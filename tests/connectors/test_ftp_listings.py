import pytest

from activities.connectors.files.ftp_listings import read_list, read_mlsd
from headrace.errors import TaskError


@pytest.mark.parametrize(
    ("line", "name", "kind", "size"),
    [
        ("-rw-r--r--    1 1000     1000            5 Jan 03 12:00  a  b ", " a  b ", "file", 5),
        ("-rw-r--r--+ 1 ftp domain users 5 Feb 29  2024 7 Jan 3 2020 x", "7 Jan 3 2020 x", "file", 5),
        ("-rw-r--r-- 1 ftp 5 Feb 29 2024  a -> b", "a -> b", "file", 5),
        ("-rw-r--r-- 1 ftp ftp 5 29. Mär 07:08 a", "a", "file", 5),
        ("drwxr-sr-t 2 ftp ftp 4096 2024-02-29 07:08 in", "in", "directory", 4096),
        ("lrwxrwxrwx 1 0 0 4 Feb 29 07:08 last -> a.csv", "last", "link", 4),
        ("02-29-24  07:08PM       <DIR>          My files", "My files", "directory", 0),
        ("02-29-2024  19:08            1,234,567 12 a.csv", "12 a.csv", "file", 1234567),
    ],
)
def test_a_line_of_list(line, name, kind, size):
    details = read_list(line)
    assert (details["name"], details["type"], details["size"]) == (name, kind, size)


def test_an_unknown_line_is_not_passed_over():
    assert read_list("total 12") is None
    with pytest.raises(TaskError, match=r"unknown form.*ORDERS"):
        read_list("ORDERS.CSV;1  2/3  29-FEB-2024 07:08:09  [SHOP]  (RWED,RWED,,)")


def test_a_line_of_mlsd():
    assert read_mlsd("Type=CDir; /in") is None
    details = read_mlsd("Type=File;Size=5;Modify=20240229070809; /in/a; b")
    assert (details["name"], details["type"], details["size"]) == ("a; b", "file", 5)
    assert read_mlsd("type=OS.unix=slink:/a; last")["type"] == "link"
