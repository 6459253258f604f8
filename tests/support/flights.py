"""The sample site, for tests of whole tasks."""

from tests.support.bundles import find


def search(env, observation, origin, destination, day, submit="click(uid='{button}')"):
    """Fill the sample site's form as an agent would, and return the last transition."""
    for field, city in (("from", origin), ("to", destination)):
        observation = env.step(f"text_input(text={city[:3]!r}, uid='{find(observation, id=field)['uid']}')")[0]
        option = next(node for node in observation["dom"] if node["role"] == "option" and node["text"].startswith(city))
        observation = env.step(f"click(uid='{option['uid']}')")[0]
    observation = env.step(f"text_input(text={day!r}, uid='{find(observation, id='day')['uid']}')")[0]
    return env.step(
        submit.format(button=find(observation, name="Search flights")["uid"], field=find(observation, id="day")["uid"])
    )
