"""A Django application in one file."""

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.template import Context, Template
from django.urls import path

settings.configure(
    ALLOWED_HOSTS=["*"],
    ROOT_URLCONF=__name__,
    SECRET_KEY="only for a test",
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}],
    MIDDLEWARE=[
        "django.middleware.security.SecurityMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.middleware.gzip.GZipMiddleware",
    ],
)
PAGE = "{% for item in items %}<li>{{ item.name }}{{ item.price|floatformat:2 }}{% endfor %}"


def show_cart(request):
    items = [{"name": f"item <{n}>", "price": n * 1.5} for n in range(1, 51)]
    return HttpResponse(Template(PAGE).render(Context({"items": items})))


urlpatterns = [path("cart", show_cart)]
application = get_wsgi_application()
