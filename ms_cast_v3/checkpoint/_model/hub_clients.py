"""Hugging Face and ModelScope, each through its own client, with its timeouts and retries."""

from __future__ import annotations

import importlib
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote

from .._errors import fault

#: For each file of a model, what the client needs to fetch exactly that version of it.
Catalogue = dict[str, Any]

_RETRIED_STATUSES = (429, 500, 502, 503, 504)
# With the client's five, a silent hub would hold up a model that is in the cache for 83 seconds.
_CATALOGUE_RETRIES = 2


class Hub(ABC):
    """One revision of one model. A client's errors depend on its version and its HTTP library."""

    title: ClassVar[str]
    package: ClassVar[str]
    #: The environment variable that names a mirror.
    endpoint_variable: ClassVar[str]
    login_command: ClassVar[str]

    def __init__(self, given: str, repository: str, revision: str | None) -> None:
        self.repository, self.revision = repository, revision
        try:
            self._client = importlib.import_module(self.package)
        except ImportError:
            raise fault(
                Path(given),
                f"there is no such file or folder. To fetch a model of that name from "
                f"{self.title}, install its client: pip install {self.package}",
            ) from None

    @property
    @abstractmethod
    def records(self) -> Path:
        """A folder of ours in the client's cache."""

    @abstractmethod
    def catalogue(self) -> Catalogue:
        """The model's files, as the hub lists them now."""

    @abstractmethod
    def download(self, file: str, version: Any) -> Path:
        """The file's path in the cache. It is fetched unless it is there already."""

    @abstractmethod
    def cached(self, file: str, version: Any) -> Path:
        """Raises unless the cache has all of that version of the file."""

    @abstractmethod
    def cached_folder(self) -> Path:
        """Whatever the cache has of the model. Raises if it has nothing."""

    def cached_catalogue(self) -> Catalogue:
        """The client's own record of the model's files. Raises if it has none."""
        raise LookupError


class HuggingFace(Hub):
    """A file's version is the commit, so that nothing that is pushed meanwhile gets mixed in."""

    title, package = "Hugging Face", "huggingface_hub"
    endpoint_variable, login_command = "HF_ENDPOINT", "hf auth login"

    def __init__(self, given: str, repository: str, revision: str | None) -> None:
        super().__init__(given, repository, revision)
        self._constants = importlib.import_module(".constants", self.package)
        self._utils = importlib.import_module(".utils", self.package)

    @property
    def records(self) -> Path:
        return Path(self._constants.HF_ASSETS_CACHE, "ms_cast_v3", "catalogues", "default")

    def catalogue(self) -> Catalogue:
        # `model_info` never retries, and `snapshot_download` lists files with no timeout.
        constants, utils = self._constants, self._utils
        revision = quote(self.revision or constants.DEFAULT_REVISION, safe="")
        response = utils.http_backoff(
            "GET",
            f"{constants.ENDPOINT}/api/models/{self.repository}/revision/{revision}",
            headers=utils.build_hf_headers(),
            timeout=constants.HF_HUB_ETAG_TIMEOUT,
            max_retries=_CATALOGUE_RETRIES,
            retry_on_status_codes=_RETRIED_STATUSES,
        )
        utils.hf_raise_for_status(response)
        model = response.json()
        return {sibling["rfilename"]: model["sha"] for sibling in model["siblings"]}

    def download(self, file: str, version: Any) -> Path:
        return Path(self._client.hf_hub_download(self.repository, file, revision=version))

    def cached(self, file: str, version: Any) -> Path:
        options = {"revision": version, "local_files_only": True}
        return Path(self._client.hf_hub_download(self.repository, file, **options))

    def cached_folder(self) -> Path:
        options = {"revision": self.revision, "local_files_only": True}
        return Path(self._client.snapshot_download(self.repository, allow_patterns=[], **options))

    def cached_catalogue(self) -> Catalogue:
        tree = self._client.get_cached_repo_tree(self.repository, revision=self.revision)
        return dict.fromkeys((file.path for file in tree), self.cached_folder().name)


class ModelScope(Hub):
    """A file's version is its size and its hash, since the cache has one folder for a branch."""

    title, package = "ModelScope", "modelscope_hub"
    endpoint_variable, login_command = "MODELSCOPE_ENDPOINT", "ms login"

    def __init__(self, given: str, repository: str, revision: str | None) -> None:
        super().__init__(given, repository, revision or "master")
        self._api = self._client.HubApi()

    @property
    def records(self) -> Path:
        return Path(self._client.get_default_config().cache_dir, ".ms_cast_v3")

    def catalogue(self) -> Catalogue:
        files = self._api.list_repo_files(self.repository, "model", revision=self.revision)
        return {file.path: (file.size or None, file.sha256) for file in files if not file.is_dir}

    def download(self, file: str, version: Any) -> Path:
        size, sha256 = version
        return self._file(file, file_size=size, expected_sha256=sha256)

    def cached(self, file: str, version: Any) -> Path:
        (size, sha256), path = version, self._file(file, local_files_only=True)
        is_cut = size and path.stat().st_size != size
        if is_cut or (sha256 and self._client.utils.compute_hash(path, "sha256") != sha256):
            raise LookupError(file)
        return path

    def cached_folder(self) -> Path:
        options = {"revision": self.revision, "local_files_only": True}
        return Path(self._api.download_repo(self.repository, "model", **options))

    def _file(self, file: str, **options: object) -> Path:
        options["revision"] = self.revision
        return Path(self._api.download_file(self.repository, "model", file, **options))
