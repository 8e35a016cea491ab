"""Django's settings. What an installation may change is in `ops_portal.config`."""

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

INSTALLED_APPS = [
    "ops_portal",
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
    "django_q",
    "rest_framework",
    "rest_framework_api_key",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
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
]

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
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
}
