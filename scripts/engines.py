"""Lodestone, Virtuoso and Oxigraph behind one interface, each on a database that is loaded once and kept."""

import csv
import ctypes
import http.client
import io
import multiprocessing
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
import urllib.parse
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Self

SHARED = Path(__file__).resolve().parent.parent.parent / "shared" / "bench"
sys.path.insert(0, str(SHARED))
import peers  # noqa: E402


class QueryError(Exception):
    """An engine refused a query, or cut its answer short."""


@dataclass
class Answer:
    """What two engines' answers are compared by."""

    rows: int
    value: str = ""  # if the answer is one number or one boolean


@dataclass
class Timing:
    seconds: float  # the time limit, if the query passed it
    cpu_seconds: float = 0
    answer: Answer | None = None
    error: str = ""


def form_of(query: str) -> str:
    found = re.search(r"\b(SELECT|ASK|CONSTRUCT)\b", query)
    return found[1] if found else "SELECT"


def cpu_seconds(pid: int) -> float:
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value)


def summarise(query: str, body: bytes, quoted: bool = False) -> Answer:
    """Read TSV or N-Triples. Virtuoso's TSV is quoted like CSV."""
    if form_of(query) == "CONSTRUCT":
        return Answer(body.count(b"\n"))
    if form_of(query) == "ASK":
        return Answer(1, str(body.split()[-1] in (b"true", b"1")))
    rows = body.count(b"\n") - 1
    if quoted:
        rows = sum(1 for _ in csv.reader(io.StringIO(body.decode()), delimiter="\t")) - 1
    number = rows == 1 and re.fullmatch(rb'"?(-?[\d.]+(e[-+]?\d+)?)"?', body.splitlines()[1], re.I)
    if not number:
        return Answer(rows)
    return Answer(1, f"{float(number[1]):.6g}" if b"." in number[1] else number[1].decode())


def post(port: int, query: str, accept: str, limit: float) -> tuple[float, bytes]:
    """Ask on a new connection, and return the seconds until all of the answer was read."""
    form = urllib.parse.urlencode({"query": query}).encode()
    headers = {"Accept": accept, "Content-Type": "application/x-www-form-urlencoded"}
    start, pieces = time.perf_counter(), []
    with closing(http.client.HTTPConnection(peers.LOOPBACK, port, timeout=limit)) as connection:
        connection.request("POST", "/sparql", form, headers)
        reply = connection.getresponse()
        while piece := reply.read(1 << 20):
            pieces.append(piece)
            if time.perf_counter() - start > limit:
                raise TimeoutError
    seconds, body = time.perf_counter() - start, b"".join(pieces)
    if reply.status != 200:
        raise QueryError(body[:100].decode(errors="replace").partition("\n")[0])
    if reply.getheader("X-SPARQL-MaxRows") or reply.getheader("X-SQL-State"):
        raise QueryError("the answer was cut short")
    return seconds, body


@contextmanager
def building(folder: Path) -> Iterator[Path]:
    """Yield a new folder, which gets its name only once it is complete."""
    partial = folder.with_name(folder.name + ".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    yield partial
    partial.rename(folder)


class Engine(ABC):
    """A process that answers queries, from entering a with statement until leaving it."""

    pid: int

    def __init__(self, data: Path, suffix: str) -> None:
        self.data, self.folder, self.running = data, data.with_suffix(suffix), ExitStack()

    @abstractmethod
    def load(self) -> None:
        """Make the database, unless it is there."""

    @abstractmethod
    def start(self) -> None:
        """Start the process, and leave its end to self.running."""

    @abstractmethod
    def ask(self, query: str, limit: float) -> tuple[float, Answer]:
        """Return the seconds that a query took and its answer, or raise TimeoutError or QueryError."""

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.running.close()

    def abandon_query(self) -> None:
        """Make sure that a query which passed its limit takes no time from the next."""
        self.running.close()
        self.start()

    def time(self, query: str, limit: float, runs: int, enough: float) -> Timing:
        """Return the median of some runs after one that warms up. They stop once they have taken enough seconds."""
        timings: list[Timing] = []
        try:
            while len(timings) <= runs and sum(t.seconds for t in timings) < enough:
                before = cpu_seconds(self.pid)
                seconds, answer = self.ask(query, limit)
                timings.append(Timing(seconds, cpu_seconds(self.pid) - before, answer))
        except TimeoutError:
            self.abandon_query()
            return Timing(limit)
        except (QueryError, http.client.HTTPException, OSError) as error:
            return Timing(limit, error=str(error) or repr(error))
        warm = timings[1:] or timings
        return Timing(statistics.median(t.seconds for t in warm), statistics.median(t.cpu_seconds for t in warm), warm[0].answer)


class Lodestone(Engine):
    def __init__(self, data: Path, binary: Path, shards: int = 1, cores: int = 0, memory: str = "1GiB") -> None:
        super().__init__(data, f".lodestone-{shards}")
        self.binary, self.shards, self.memory = binary, shards, memory
        self.cores = sorted(os.sched_getaffinity(0))[: cores or None]

    def load(self) -> None:
        if not self.folder.exists():
            with building(self.folder) as folder:
                subprocess.run([self.binary, "load", self.data, "--data", folder, "--shards", str(self.shards)], check=True)

    def start(self) -> None:
        log = self.folder.with_name(self.folder.name + ".log")
        command = ["taskset", "-c", ",".join(map(str, self.cores)), str(self.binary), "serve", "--data", str(self.folder)]
        command += ["--listen", f"{peers.LOOPBACK}:0", "--cache-size", "0", "--query-memory", self.memory]
        with log.open("wb") as sink:
            server = subprocess.Popen(command, stderr=sink)
        self.running.callback(server.wait)
        self.running.callback(server.terminate)
        while not (found := re.search(rf"{peers.LOOPBACK}:(\d+)/sparql", log.read_text())):
            if server.poll() is not None:
                raise OSError(f"lodestone serve did not start:\n{log.read_text()}")
            time.sleep(0.02)
        self.pid, self.port = server.pid, int(found[1])

    def abandon_query(self) -> None:
        """Closing the connection has ended it."""

    def ask(self, query: str, limit: float) -> tuple[float, Answer]:
        accept = "application/n-triples" if form_of(query) == "CONSTRUCT" else "text/tab-separated-values"
        seconds, body = post(self.port, query, accept, limit)
        return seconds, summarise(query, body)


class Virtuoso(Engine):
    def __init__(self, data: Path) -> None:
        super().__init__(data, ".virtuoso")
        self.buffers = max(40_000, data.stat().st_size // 8192)  # 8 KiB pages: room for the whole input

    def load(self) -> None:
        if self.folder.exists():
            return
        with building(self.folder) as folder, peers.virtuoso(folder, self.data, self.buffers) as (_, port, _):
            built_in = peers.sql(port, "select distinct id_to_iri(G) from DB.DBA.RDF_QUAD").split()
            for statement in (f"ld_dir('{self.data.parent}', '{self.data.name}', '{peers.GRAPH}')", "rdf_loader_run()", "checkpoint"):
                peers.sql(port, statement)
            if (outcome := peers.sql(port, "select ll_state, ll_error from DB.DBA.LOAD_LIST")).split() != ["2", "NULL"]:
                raise OSError(f"Virtuoso did not load {self.data}: {outcome}")
            prologue = f"define input:default-graph-uri <{peers.GRAPH}>\n"
            if self.data.suffix == ".nq":
                prologue = "".join(f"define input:{kind}-graph-exclude <{g}>\n" for g in built_in for kind in ("default", "named"))
            (folder / "prologue").write_text(prologue)

    def start(self) -> None:
        (self.folder / "virtuoso.lck").unlink(missing_ok=True)
        self.pid, port, self.port = self.running.enter_context(peers.virtuoso(self.folder, self.data, self.buffers))
        self.prologue = (self.folder / "prologue").read_text()
        for name in ("RDF_QUAD", "RDF_QUAD_POGS"):  # bring both full indexes into its buffers
            peers.sql(port, f"select count(*) from RDF_QUAD table option (index {name}) where S <> O and P <> G")

    def ask(self, query: str, limit: float) -> tuple[float, Answer]:
        accept = "text/plain" if form_of(query) == "CONSTRUCT" else "text/tab-separated-values"
        seconds, body = post(self.port, self.prologue + query, accept, limit)
        return seconds, summarise(query, body, quoted=True)


class Oxigraph(Engine):
    """It is a library, so it is timed without HTTP, in a child that can be killed at the time limit."""

    def __init__(self, data: Path) -> None:
        super().__init__(data, ".oxigraph")

    def load(self) -> None:
        import pyoxigraph

        if not self.folder.exists():
            with building(self.folder) as folder:
                store = pyoxigraph.Store(str(folder))
                store.bulk_load(path=self.data)
                store.optimize()
                del store

    def start(self) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        child = multiprocessing.get_context("fork").Process(target=self.serve, args=(theirs,))
        child.start()
        theirs.close()
        self.running.callback(child.join)
        self.running.callback(child.kill)
        self.pid = self.pipe.recv()

    def serve(self, pipe: Connection) -> None:
        import pyoxigraph

        store = pyoxigraph.Store.read_only(str(self.folder))
        pipe.send(os.getpid())
        while query := pipe.recv():
            start = time.perf_counter()
            result = store.query(query, use_default_graph_as_union=self.data.suffix == ".nq")
            form = pyoxigraph.RdfFormat.N_TRIPLES if form_of(query) == "CONSTRUCT" else pyoxigraph.QueryResultsFormat.TSV
            body = result.serialize(format=form)
            pipe.send((time.perf_counter() - start, summarise(query, body)))

    def ask(self, query: str, limit: float) -> tuple[float, Answer]:
        self.pipe.send(query)
        if not self.pipe.poll(limit):
            raise TimeoutError
        reply: tuple[float, Answer] = self.pipe.recv()
        return reply
