// The sample that `make run` records: two threads index made-up orders for three seconds, with a
// few of the mistakes that a profiler is for.
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define OWN_FRAME __attribute__((noinline))
#define ORDERS 20000
#define CUSTOMERS 400
#define RUN_SECONDS 3

struct order {
    char customer[16];
    double amount;
};

struct book {
    unsigned seed;
    struct order orders[ORDERS];
    char customers[CUSTOMERS][16];
    double totals[CUSTOMERS];
    double interest;
};

static OWN_FRAME void parse_orders(struct book *book)
{
    for (struct order *order = book->orders; order < book->orders + ORDERS; order++) {
        char amount[32];
        snprintf(order->customer, sizeof(order->customer), "customer-%d",
                 rand_r(&book->seed) % CUSTOMERS);
        snprintf(amount, sizeof(amount), "%d.%02d", rand_r(&book->seed) % 900,
                 rand_r(&book->seed) % 100);
        order->amount = strtod(amount, NULL);
    }
}

// A linear search, where a hash table belongs.
static OWN_FRAME int find_customer(struct book *book, const char *name)
{
    int index = 0;
    while (*book->customers[index] && strcmp(book->customers[index], name) != 0)
        index++;
    memcpy(book->customers[index], name, sizeof(book->customers[index]));
    return index;
}

static OWN_FRAME void total_by_customer(struct book *book)
{
    for (const struct order *order = book->orders; order < book->orders + ORDERS; order++)
        book->totals[find_customer(book, order->customer)] += order->amount;
}

// The same powers, worked out again for every order.
static OWN_FRAME void add_interest(struct book *book)
{
    for (const struct order *order = book->orders; order < book->orders + ORDERS; order++)
        for (int month = 1; month <= 36; month++)
            book->interest += order->amount * (pow(1.004, month) - 1);
}

static int compare_amounts(const void *left, const void *right)
{
    const struct order *a = left, *b = right;
    return (a->amount > b->amount) - (a->amount < b->amount);
}

static OWN_FRAME void *process_orders(void *context)
{
    struct book *book = context;
    for (time_t end = time(NULL) + RUN_SECONDS; time(NULL) <= end;) {
        parse_orders(book);
        total_by_customer(book);
        add_interest(book);
        qsort(book->orders, ORDERS, sizeof(struct order), compare_amounts);
    }
    return NULL;
}

int main(void)
{
    static struct book books[2];
    books[1].seed = 1;
    pthread_t helper;
    pthread_create(&helper, NULL, process_orders, &books[1]);
    process_orders(&books[0]);
    pthread_join(helper, NULL);
    return 0;
}
