import pytest

from crowd_ui.campaigns import Campaign, all_campaigns
from crowd_ui.planning import create_campaign
from storage.errors import WobrecError


@pytest.mark.parametrize("name", ["con", "LPT1.pilot"])
def test_no_new_campaign_is_named_after_a_windows_device(workspace, name):
    with pytest.raises(WobrecError, match="Windows keeps"):
        create_campaign(workspace, Campaign(name, ("propose", "demonstrate")), sites=[], gold=[], count=1)
    assert not all_campaigns(workspace)
