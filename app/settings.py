"""Everything that can be set through `DPRIME_*` variables. docs/configuration.md lists them."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from dprime_client.contract.checked import fits_a_header
from dprime_client.contract.threshold import AdmissionRule, MethodName
from models.devices import Device
from models.errors import SetupError
from workers.ingest import IngestConfig, Limits

DAY = 86_400.0
MEGABYTE = 2**20

Days = Annotated[float, Field(gt=0, le=36_500)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="DPRIME_", env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    # Where things are. The URLs may hold passwords.
    data: Path = Path("data")
    pool: Path | None = None
    site: Path | None = None
    model_dir: Path | None = None
    database_url: str | None = Field(None, repr=False)
    redis_url: str | None = Field(None, repr=False)
    device: Device = "auto"
    index_device: Device = "auto"

    # Keys that are never stored
    admin_key: SecretStr | None = None
    monitor_key: SecretStr | None = None

    # What a key may learn
    restrict_camera_keys: bool = False

    # Decisions and enrichment
    method: MethodName = "default"
    target_fpir: float = Field(0.01, gt=0, lt=1)
    admission: AdmissionRule = "guarded"
    admission_threshold: float | None = None
    max_admitted: PositiveInt = 20
    max_reviews: PositiveInt = 1_000
    max_matches: PositiveInt = 100
    max_non_members: PositiveInt = 20_000
    track_seconds: PositiveFloat = 3_600

    # Visits and cameras
    visit_seconds: PositiveFloat = 30
    visit_wait: PositiveFloat = 1
    silent_seconds: PositiveFloat = 15

    # What is kept, and for how long
    thumbnails: bool = True
    keep_sources: bool = False
    keep_crops: bool = False
    max_crops: PositiveInt = 200
    crop_days: float = Field(90, ge=0, le=36_500)
    thumbnail_days: Days = 30
    review_days: Days = 7
    match_days: float = Field(3, ge=0, le=36_500)
    denial_days: Days = 30
    event_days: Days = 90
    camera_days: Days = 7
    clock_patience: NonNegativeFloat = 900

    # Limits on requests
    max_body_mb: PositiveFloat = 64
    max_in_flight_mb: PositiveFloat = 128
    max_connections: PositiveInt = 1_000
    client_timeout: PositiveFloat = 30
    backup_seconds: PositiveFloat = 600
    max_pixels: PositiveInt = Limits().pixels
    max_frames: PositiveInt = Limits().frames
    max_clip_seconds: PositiveFloat = Limits().clip_seconds
    rate_limit: NonNegativeFloat = 1_000
    queue_size: PositiveInt = IngestConfig().queue_size
    ingest_timeout: PositiveFloat = IngestConfig().timeout

    # The replica
    database_timeout: PositiveFloat = 10
    max_lag: PositiveFloat = 5
    poll_seconds: PositiveFloat = 0.2
    sweep_seconds: PositiveFloat = 2
    log_length: PositiveInt = 100_000

    @field_validator("admin_key", "monitor_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        if key is None:
            return None
        text = key.get_secret_value().strip()
        if not fits_a_header(text):
            raise ValueError("a key must be printable ASCII, since it travels in a header")
        return SecretStr(text)

    @field_validator("redis_url")
    @classmethod
    def _is_redis(cls, url: str | None) -> str | None:
        if url is not None and not url.startswith(("redis://", "rediss://")):
            raise ValueError("expected a URL such as redis://HOST:6379/0")
        return url

    @property
    def database(self) -> str:
        """The database's URL: SQLite in the data folder, unless another was given."""
        return self.database_url or f"sqlite:///{self.data.resolve() / 'dprime.db'}"

    @property
    def max_body_bytes(self) -> int:
        return int(self.max_body_mb * MEGABYTE)

    @property
    def ingest(self) -> IngestConfig:
        return IngestConfig(
            pool_file=self.pool,
            model_dir=self.model_dir,
            device=self.device,
            limits=Limits(self.max_pixels, self.max_frames, self.max_clip_seconds),
            queue_size=self.queue_size,
            timeout=self.ingest_timeout,
        )


class ClientSettings(BaseSettings):
    """Where client commands connect."""

    model_config = SettingsConfigDict(env_prefix="DPRIME_", env_ignore_empty=True, frozen=True)

    url: str = "http://127.0.0.1:8000"
    key: SecretStr | None = None


def load_settings(**options: Any) -> Settings:
    """Read the environment. Command-line `options` that are not None take precedence."""
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        # The values are left out, because some are secret.
        faults = [
            f"DPRIME_{str(fault['loc'][0]).upper()}: {fault['msg'].removeprefix('Value error, ')}."
            for fault in error.errors()
        ]
        raise SetupError("bad_setting", " ".join(faults)) from None
