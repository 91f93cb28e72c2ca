import pytest

pytest.register_assert_rewrite("c.own_clock")
