"""Django's settings. What an installation may change is in `ops_portal.config`."""

from datetime import timedelta
from pathlib import Path

from ops_portal import config, home

PACKAGE = Path(__file__).resolve().parent
HOME = home.open_home()
CONFIG = config.load()
SITE = CONFIG.site

SAGAS = CONFIG.engine()
REFUNDS = CONFIG.business()

SECRET_KEY = home.secret_key(HOME)
DEBUG = False
ALLOWED_HOSTS = SITE.hosts
PUBLIC_URL = SITE.public_url
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []

if SITE.is_https:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = PUBLIC_URL.removeprefix("https://")
    # A program has sent its key before it could be redirected, and may not repeat a POST.
    SECURE_REDIRECT_EXEMPT = ["^api/v1/", "^webhooks/", "^metrics$"]
    SECURE_HSTS_SECONDS = 365 * 86400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
        "object-src": ["'none'"],
    }
}

DATABASES = {"default": home.database(HOME)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CACHES = {
    # Used and wrong one-time codes, which every web process must know of.
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "ops_portal_cache",
        "OPTIONS": {"MAX_ENTRIES": 10_000},
    },
    "process": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"},
}

INSTALLED_APPS = [
    "ops_portal.apps.PortalConfig",
    "sagas",
    "refunds",
    "refunds.acts",
    "refunds.api",
    "refunds.compensation",
    "refunds.console",
    "refunds.events",
    "refunds.reconciliation",
    "refunds.webhooks",
    "ops_portal.apps.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "axes",
    "django_q",
    "rest_framework",
    "rest_framework_api_key",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
    "ops_portal.monitoring.health.answer_probes",
    "ops_portal.monitoring.logs.trace_requests",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "ops_portal.signin.second_factor.RequireSecondFactor",
    "axes.middleware.AxesMiddleware",
]

AUTHENTICATION_BACKENDS = [
    "ops_portal.signin.passwords.LockOut",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 12},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "admin:index"
SESSION_COOKIE_AGE = round(SITE.session_lifetime)

AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
# Never the address alone: behind a proxy, everyone has the same one.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_LOCKOUT_TEMPLATE = "signin/locked_out.html"
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_VERBOSE = False

ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_RATE_LIMITS = {"login_failed": "5/15m/key"}  # One-time codes.
MFA_ADAPTER = "ops_portal.signin.second_factor.SealedSecrets"
MFA_TOTP_ISSUER = "Ops Portal"
MFA_TOTP_TOLERANCE = 1  # One period each way, for a slow hand or a skewed host.
SOCIALACCOUNT_ADAPTER = "ops_portal.signin.oidc.CompanyAccounts"
# A link, because the policy's form-action would stop a form's redirect to the identity provider.
SOCIALACCOUNT_LOGIN_ON_GET = True

ROOT_URLCONF = "ops_portal.urls"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # The wheel carries the templates inside the package.
        "DIRS": [
            next(p for p in (PACKAGE / "templates", PACKAGE.parent / "templates") if p.exists())
        ],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

LANGUAGE_CODE = SITE.language
LANGUAGES = [("en", "English"), ("tr", "Türkçe")]
LOCALE_PATHS = [PACKAGE / "locale"]
TIME_ZONE = SITE.time_zone
USE_TZ = True

Q_CLUSTER = {
    "name": "ops",
    "orm": "default",
    "cache": "process",  # It saves statistics there twice a second.
    "broker_class": "sagas.broker.DrainBroker",
    "workers": 2,
    "queue_limit": 2,
    "poll": 0.05,
    "timeout": 30,
    "retry": 60,
    "recycle": 0,  # Recycling a worker would drop its calls in flight.
    "ack_failures": True,
    "save_limit": -1,
    "scheduler": False,
    "log_level": "WARNING",
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["refunds.api.auth.BearerKey"],
    "DEFAULT_PERMISSION_CLASSES": ["refunds.api.auth.HasScope"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "drf_standardized_errors.handler.exception_handler",
    "UNICODE_JSON": False,  # An error may quote a field name that UTF-8 cannot hold.
}

SPECTACULAR_SETTINGS = {
    "TITLE": "Ops Portal API",
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "POSTPROCESSING_HOOKS": [],  # Keeps each enum beside its field.
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "json": {
            "()": "ops_portal.monitoring.logs.json_formatter",
            "secrets": [*SAGAS.secrets, SECRET_KEY, DATABASES["default"].get("PASSWORD", "")],
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    # Libraries stay at warnings: below that, some of them log whole requests.
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        **{name: {"level": SITE.log_level.upper()} for name in ("ops_portal", "refunds", "sagas")},
        "django": {"handlers": [], "level": "WARNING"},
    },
}
