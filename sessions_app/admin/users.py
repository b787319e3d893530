from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import User

from sessions_app.admin.user_deletion import DeletesInSteps

admin.site.unregister(User)


@admin.register(User)
class MemberAdmin(DeletesInSteps, UserAdmin[User]):
    pass
