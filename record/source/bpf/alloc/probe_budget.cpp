#include "record/source/bpf/alloc/probe_budget.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace erecord {
namespace {

// The rest of the limit is for the samples, and for what hits do to the caches.
constexpr double kAim = 0.6;
// Of one CPU. Targets that are all but idle are allowed as much as if they used this.
constexpr double kLeastUse = 0.2;
// Setting probes holds up every fork on the machine for a moment.
constexpr uint64_t kShortestPauseNs = 500 * ecap::kMillisecond;
constexpr uint64_t kCheapBeforeFollowingNs = 3 * ecap::kSecond;
// The cost of a hit is not known well enough to tell a smaller rest from it.
constexpr double kLeastWorkShare = 0.05;

double work_of(const ProbeBudget::Account& account) {
    return std::max(account.cpu_ns - account.cost_ns, kLeastWorkShare * account.cpu_ns);
}

void move_to(ProbeBudget::Account& account, probe_stage stage) {
    account.stage = stage;
    account.stage_ns = account.cheap_ns = 0;
    account.paused_work_ns = 0;
}

void raise(ProbeBudget::Account& account, double& spare_ns, uint64_t elapsed_ns) {
    if (account.stage == STAGE_PAUSED && account.stage_ns >= kShortestPauseNs) {
        account.scale = 1 + account.paused_work_ns / std::max(account.probed_work_ns, 1.0);
        move_to(account, STAGE_ENTRIES);
    } else if (account.stage == STAGE_ENTRIES) {
        const double more_ns = account.cost_ns * account.price_of_following;
        const bool is_cheap = 2 * more_ns <= spare_ns;
        spare_ns -= is_cheap ? more_ns : 0;
        account.cheap_ns = is_cheap ? account.cheap_ns + elapsed_ns : 0;
        if (account.cheap_ns >= kCheapBeforeFollowingNs) {
            move_to(account, STAGE_FOLLOWING);
        }
    }
}

}  // namespace

void ProbeBudget::adjust(std::span<Account* const> accounts, uint64_t elapsed_ns, bool may_add) {
    if (percent_ >= 100) {
        return;
    }
    const auto elapsed = static_cast<double>(elapsed_ns);
    double cpu_ns = 0;
    double cost_ns = 0;
    for (Account* account : accounts) {
        cpu_ns += account->cpu_ns;
        cost_ns += account->cost_ns;
        account->stage_ns += elapsed_ns;
        if (account->stage == STAGE_PAUSED) {
            account->paused_work_ns += work_of(*account);
        } else {
            account->probed_work_ns = work_of(*account) * kLookNs / elapsed;
        }
    }
    double spare_ns = kAim * percent_ / 100 * std::max(cpu_ns, kLeastUse * elapsed) - cost_ns;
    balance_ns_ = std::clamp(balance_ns_ + spare_ns, -kMostCreditNs / 2, kMostCreditNs);

    std::vector<Account*> costliest(accounts.begin(), accounts.end());
    std::ranges::sort(costliest, std::greater(), &Account::cost_ns);
    for (Account* account : costliest) {
        // A burst lasts one look, which is what its scale was worked out for.
        const bool was_burst = std::exchange(account->scale, 1) > 1;
        if (spare_ns < 0 && (balance_ns_ < 0 || was_burst) && account->stage != STAGE_PAUSED) {
            move_to(*account, account->stage == STAGE_FOLLOWING ? STAGE_ENTRIES : STAGE_PAUSED);
            spare_ns += account->cost_ns;
        } else if (balance_ns_ >= 0 && may_add) {
            raise(*account, spare_ns, elapsed_ns);
        }
    }
}

}  // namespace erecord
