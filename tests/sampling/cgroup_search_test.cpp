#include "record/session/cgroup_search.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "format/base/error.h"
#include "tests/support/shell.h"

namespace erecord {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// On a folder that is laid out as a host's cgroups are.
class CgroupSearch : public ::testing::Test {
protected:
    std::string make(const std::string& path, bool is_populated = true) const {
        std::filesystem::create_directories(sandbox_.path("tree" + path));
        sandbox_.write("tree" + path + "/cgroup.events",
                       is_populated ? "populated 1\n" : "populated 0\n");
        return path;
    }

    // The path, or else the error and its hint.
    std::string search(decltype(find_unit)& find, std::string_view word) const {
        try {
            return find(sandbox_.path("tree"), word).path;
        } catch (const ecap::Error& error) {
            return std::string(error.what()) + "; " + error.hint();
        }
    }
    std::string unit(std::string_view name) const { return search(find_unit, name); }
    std::string container(std::string_view id) const { return search(find_container, id); }

    static std::string id_from(const std::string& start) {
        return start + std::string(64 - start.size(), 'e');
    }
    static std::string of_user(const std::string& uid, const std::string& name) {
        return "/user.slice/user-" + uid + ".slice/user@" + uid + ".service/app.slice/" + name;
    }

    test::Sandbox sandbox_;
};

TEST_F(CgroupSearch, FindsAUnitHoweverItIsTyped) {
    const std::string service = make("/system.slice/NetworkManager.service");
    make("/system.slice/NetworkManager.socket");
    make("/system.slice/NetworkManager-dispatcher.service");
    for (const char* name :
         {"NetworkManager", "NetworkManager.service", "networkmanager.SERVICE"}) {
        EXPECT_EQ(unit(name), service) << name;
    }
    EXPECT_EQ(unit("NetworkManager.socket"), "/system.slice/NetworkManager.socket");
    EXPECT_EQ(unit("system"), "/system.slice");
    EXPECT_EQ(unit("-.slice"), "/");
    for (const auto& [name, path] : {std::pair{"cpu", "/system.slice/_cpu.service"},
                                     {"php8.2-fpm", "/system.slice/php8.2-fpm.service"},
                                     {"session-4", "/user.slice/user-7.slice/session-4.scope"},
                                     {"user-8.slice", "/user.slice/user-8.slice"}}) {
        make(path);
        EXPECT_EQ(unit(name), path);
    }
}

TEST_F(CgroupSearch, TakesATemplateForAllItsInstances) {
    const std::string slice = R"(/system.slice/system-my\x2ddb.slice)";
    const std::string instance = make(slice + "/my-db@15-main.service");
    make(slice + "/my-db@16-test.service");
    EXPECT_EQ(unit("my-db@15-main"), instance);
    for (const char* name : {"my-db", "my-db@", "my-db@.service", "my-db.service"}) {
        EXPECT_EQ(unit(name), slice) << name;
    }
    // This slice may hold other units.
    make("/work.slice/job@1.service");
    EXPECT_EQ(unit("job"), "/work.slice/job@1.service");
    make("/work.slice/job@2.service");
    EXPECT_THAT(unit("job"), AllOf(HasSubstr("job@1"), HasSubstr("job@2"), HasSubstr("--cgroup")));
}

TEST_F(CgroupSearch, PrefersTheSystemsUnitAndListsThoseOfSeveralUsers) {
    const std::string first = make(of_user("1000", "dbus.service"));
    make(of_user("1001", "dbus.service"), false);
    EXPECT_EQ(unit("dbus"), first);
    const std::string second = make(of_user("1001", "dbus.service"));
    EXPECT_THAT(unit("dbus"), AllOf(HasSubstr("fits 2"), HasSubstr(first), HasSubstr(second)));
    make("/system.slice/docker-" + id_from("1") + ".scope/system.slice/dbus.service");
    const std::string of_system = make("/system.slice/dbus.service");
    EXPECT_EQ(unit("dbus"), of_system);
}

TEST_F(CgroupSearch, SaysWhatToDoWhereNoUnitFits) {
    EXPECT_THAT(unit("nginx"), HasSubstr("host with systemd"));
    make("/system.slice/ssh.service");
    make("/system.slice/redis-server.service");
    EXPECT_THAT(unit("sshd"), AllOf(HasSubstr("ssh.service"), Not(HasSubstr("redis"))));
    EXPECT_THAT(unit("redis"), HasSubstr("similar names: redis-server.service"));
    EXPECT_THAT(unit("nginx"), AllOf(HasSubstr("'nginx'"), HasSubstr("systemctl list-units")));
}

TEST_F(CgroupSearch, FindsAContainerOfEachEngineAndDriver) {
    const std::string pod = "/kubepods.slice/kubepods-burstable-pod12_34.slice/";
    const std::pair<std::string, std::string> layouts[] = {
        {"/docker/", ""},
        {"/system.slice/docker-", ".scope"},
        {"/kubepods/burstable/pod12-34/", ""},
        {pod + "cri-containerd-", ".scope"},
        {"/system.slice/containerd.service/kubepods-pod12_34.slice:cri-containerd:", ""},
        {pod + "crio-", ".scope"},
        {"/kubepods/pod12-34/crio-", ""},
        {"/machine.slice/libpod-", ".scope"},
        {"/libpod_parent/libpod-", ""},
        {of_user("1000", "libpod-"), ".scope"},
        {"/docker/" + id_from("f") + "/kubelet/kubepods/", ""},
    };
    int number = 10;
    for (const auto& [before, after] : layouts) {
        const std::string start = "ab" + std::to_string(++number);
        const std::string id = id_from(start);
        const std::string path = make(fmt::format("{}{}{}", before, id, after));
        make(path + "/container");
        make(fmt::format("{}/docker/{}", path, id));
        make("/machine.slice/libpod-conmon-" + id + ".scope");
        make(fmt::format("{}crio-conmon-{}.scope", pod, id));
        EXPECT_EQ(container(start), path);
        EXPECT_EQ(container("containerd://" + id), path);
    }
    EXPECT_EQ(container("AB11E"), "/docker/" + id_from("ab11"));
}

TEST_F(CgroupSearch, ListsTheContainersOfAnAmbiguousId) {
    EXPECT_THAT(container("ab"), HasSubstr("none shows here"));
    for (const char* start : {"ab1", "ab2", "cd"}) {
        make("/docker/" + id_from(start));
    }
    EXPECT_THAT(container("ab"), AllOf(HasSubstr(id_from("ab1")), HasSubstr(id_from("ab2")),
                                       Not(HasSubstr(id_from("cd"))), HasSubstr("more digits")));
    EXPECT_THAT(container("b1"), HasSubstr("docker ps"));
    EXPECT_THAT(container("web-1"), HasSubstr("docker inspect"));
}

}  // namespace
}  // namespace erecord
