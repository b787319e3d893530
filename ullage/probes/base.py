"""The interface that every probe implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from ullage import wire
from ullage.probes.server import ProbeError, Server, UnexpectedReply

MAX_PAGES = 20
NOT_LISTED = "the server does not list this model"
CANNOT_LIST = "this kind of provider cannot list its models"


class NotListed(ProbeError):
    """The server is well, and has no such model."""


@dataclass(frozen=True, slots=True)
class Conduct:
    """How a kind of server treats a prompt that is too long, and how its window is raised."""

    label: str = "the server"
    cuts_silently: bool = False
    remedy: str = "Raise the server's window to {tokens}, or lower the agent's."
    """`{tokens}` stands for the window that the agent wants."""


@dataclass(frozen=True, slots=True)
class Figure:
    tokens: int
    field: str
    """Where in which reply it stood, such as `/props default_generation_settings.n_ctx`."""

    def __post_init__(self) -> None:
        if type(self.tokens) is not int or not 0 < self.tokens <= wire.MAX_TOKENS:
            raise ProbeError(f"{self.field} is not a plausible number of tokens")


def figure(tokens: int | None, field: str) -> Figure | None:
    """Servers say "no figure" with null or with 0."""
    return Figure(tokens, field) if tokens else None


@dataclass(frozen=True, slots=True)
class Answer:
    served: Figure | None = None
    """What the running server enforces."""
    advertised: Figure | None = None
    """The model's stated ceiling."""
    unloaded: bool = False
    """The window is not chosen until the model loads, so `advertised` is an upper bound."""


class Reply(BaseModel):
    """The base of the shapes that replies are checked against."""

    model_config = ConfigDict(protected_namespaces=())


class Probe(ABC):
    """Asks one kind of server for its limits. It only reads: it never loads or wakes a model."""

    conduct: ClassVar[Conduct] = Conduct()
    hosted: ClassVar[bool] = False
    """Its models are the maker's own, so the offline catalog holds for them."""

    @abstractmethod
    async def limit(self, server: Server, model: str) -> Answer:
        """Raises `ProbeError` where there is no answer."""

    async def models(self, server: Server) -> dict[str, Answer]:
        """Every model that the server offers."""
        raise ProbeError(CANNOT_LIST)

    async def check(self, server: Server) -> None:
        """The cheapest read that shows the server to be well. Raises `ProbeError` if it is not."""
        await self.models(server)

    async def recognises(self, server: Server) -> bool:
        """Whether the server is of this kind. `UnexpectedReply` counts as no."""
        return False

    @staticmethod
    def canonical(model: str) -> str:
        """Equal for all the names that the server takes for one model."""
        return model.casefold()

    def headers(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}


class ListingProbe(Probe):
    """For servers whose list of models holds the limits."""

    @abstractmethod
    async def models(self, server: Server) -> dict[str, Answer]: ...

    async def limit(self, server: Server, model: str) -> Answer:
        return look_up(await self.models(server), model)


def look_up(listed: dict[str, Answer], *names: str) -> Answer:
    """The answer for the first of these names that is listed, in whatever case."""
    folded = {name.casefold(): answer for name, answer in listed.items()}
    for name in names:
        if answer := listed.get(name) or folded.get(name.casefold()):
            return answer
    raise no_such_model()


def no_such_model() -> ProbeError:
    return NotListed(NOT_LISTED)


@contextmanager
def model_lookup() -> Iterator[None]:
    """Around a request for one model, where a 404 is about the model and not the URL."""
    try:
        yield
    except UnexpectedReply as error:
        # Not `NotListed`: a wrong URL gives a 404 too, so this does not vouch for the server.
        raise (ProbeError(NOT_LISTED) if error.status == 404 else error) from None


def too_many_pages() -> ProbeError:
    return ProbeError(f"the list of models runs past {MAX_PAGES} pages")
