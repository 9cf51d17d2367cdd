import itertools

from tests.servers import eventually
from tests.service.site import Site


class Door(Site):
    """A service with three people, who can be made to come and go."""

    tracks = itertools.count()

    def __init__(self, folder, crowd, **settings):
        super().__init__(folder, **{"visit_wait": 60} | settings)
        self.crowd = crowd

    def __enter__(self):
        super().__enter__()
        if not self.get("/identities")["total"]:
            for n in range(3):
                self.enrol(f"badge-{n}", self.crowd.sample(n, 0.1), name=f"Porter {n}")
        return self

    def arrive(self, person, camera="door", **options):
        sample, track = self.crowd.sample(person, 0.1), str(next(self.tracks))
        visit = self.identify(sample, camera=camera, track_id=track, **options)["visit"]
        assert visit["identity"] == (f"badge-{person}" if person < 3 else None)
        return visit

    def leave(self, visit):
        track = {name: visit[name] for name in ("track_id", "started_at", "seen_at")}
        camera = {"name": visit["camera"], "state": "live", "tracks": [track | {"ended": True}]}
        self.post("/cameras/reports", cameras=[camera])

    def deny(self, visit):
        self.post(f"/visits/{visit['id']}/verdict", verdict="deny")

    def erase(self, visit):
        assert self.client.delete(f"/identities/{visit['identity_id']}").is_success

    def output(self, name):
        return next(each for each in self.get("/outputs")["items"] if each["name"] == name)

    def wait_for(self, name, **facts):
        return eventually(lambda: facts.items() <= (it := self.output(name)).items() and it)


def told(receiver, count):
    """Each message's type and visit, once there are so many."""
    eventually(lambda: len(receiver.messages) >= count)
    return [(each["type"], each["data"]["id"]) for each in receiver.messages]


def identified(*visits):
    return [("visit.identified", visit["id"]) for visit in visits]
