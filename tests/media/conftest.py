import pytest

import acl


@pytest.fixture(scope="module", autouse=True)
def own_context():
    """It leaves the thread as it was, since other tests of this process may use the device."""
    before, status = acl.rt.get_context()
    context = acl.rt.create_context(0)[0]
    yield
    assert acl.rt.destroy_context(context) == 0
    if status == 0:
        acl.rt.set_context(before)
